"""Where in its repository a submission comes from."""

from typing import Annotated

from pydantic import Field

from kernelhub.engine.mep.fields import Table

MOST_ANCESTORS = 200

Commit = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[^\s\x00-\x1f]+$")]


class Checkout(Table):
    commit: Commit | None = Field(default=None, description="Kept with each measurement")
    ancestors: list[Commit] = Field(
        default=[],
        max_length=MOST_ANCESTORS,
        description="Earlier commits, nearest first: a branch is compared with its own past",
    )


NO_CHECKOUT = Checkout()

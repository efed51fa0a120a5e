from typing import Annotated

from pydantic import Field

from kernelhub.engine.mep.fields import Name, Prose, Table


class Request(Table):
    """What to extract."""

    kernels: Annotated[list[Prose], Field(min_length=1, max_length=32)]
    name: Name | None = Field(
        default=None, description="The MEP's. Default: the kernel's or its file's"
    )
    answers: dict[Prose, Prose] = Field(
        default={}, description='Keys of the MEP: {"sizes.n": "4096"}'
    )
    keep_launches: bool = Field(
        default=False, description="Report faulty launches, but do not mend them"
    )

from typing import Annotated

from pydantic import BeforeValidator, Field

from kernelhub.engine.mep.fields import Identifier, Name, Prose, Table
from kernelhub.engine.synthesis.hierarchy import Language

PLANS, BUDGET = 6, 12
MOST_CHARACTERS = 65_536

_Text = Annotated[str, Field(max_length=MOST_CHARACTERS, pattern=r"^[^\x00]*$")]


class SynthesizeOptions(Table):
    spectrum: Prose = Field("", description="Default: that of the first of `codelets`")
    language: Annotated[Language, BeforeValidator(lambda word: str(word).strip().lower())]
    codelets: _Text = Field("", description="Your own, beside the library's")
    hierarchy: _Text = Field("", description="As TOML. Default: the language's usual one")
    sizes: list[dict[Identifier, int]] = Field(
        [], max_length=8, description="Sets of sizes to plan for. Default: the spectrum's own"
    )
    plans: int = Field(PLANS, ge=1, le=100, description="How many to keep for each set of sizes")
    budget: int = Field(
        BUDGET, ge=0, le=1000, description="Configurations to try for each of the two fastest plans"
    )
    kernel: Name | None = Field(None, description="The MEP's name. Default: the spectrum's")
    seed: int | None = Field(None, ge=0, lt=2**63, description="For the inputs and the tuning")

from typing import Annotated

from pydantic import BeforeValidator, Field

from kernelhub.engine.mep.fields import Table
from kernelhub.engine.mep.languages import Language


class RewriteOptions(Table):
    rounds: int = Field(6, ge=1, le=100)
    repairs: int = Field(2, ge=0, le=10, description="Further tries after a candidate fails")
    token_budget: int | None = Field(
        None, ge=1, le=10**12, description="No request starts once it is spent"
    )
    time_budget: float | None = Field(None, gt=0, le=1e7, description="Seconds for all the rounds")
    timeout: float | None = Field(None, gt=0, le=3600, description="Seconds for one kernel run")
    temperature: float | None = Field(None, ge=0, le=2, description="Sent only where it is set")
    hint: str = Field("", max_length=2000, pattern=r"^[^\x00]*$", description="Told to the model")


class OptimizeOptions(RewriteOptions):
    candidates: int = Field(3, ge=1, le=16, description="Asked for at once, in each round")
    tuning: int = Field(8, ge=0, le=200, description="Further configurations for each candidate")


class PortOptions(RewriteOptions):
    language: Annotated[Language, BeforeValidator(lambda word: str(word).strip().lower())]
    rounds: int = Field(3, ge=1, le=100, description="Fresh starts, until a port is correct")

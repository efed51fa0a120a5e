from pydantic import Field

from kernelhub.engine.mep.fields import Table

BUDGET, LARGEST_BUDGET = 50, 2000


class TuneOptions(Table):
    budget: int = Field(BUDGET, ge=1, le=LARGEST_BUDGET, description="Configurations to try")
    timeout: float | None = Field(None, gt=0, le=3600, description="Seconds for one kernel run")
    seed: int | None = Field(None, ge=0, lt=2**63, description="For the search and the inputs")

"""What a validation found. The same model is printed, sent to a hub and stored there."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from kernelhub.engine.judge import verdict
from kernelhub.engine.judge.statistics import Speedup, compare_times, trimmed_mean
from kernelhub.engine.mep.fields import Identifier, ParameterValue, Table

MOST_REPEATS, LONGEST_TEXT = 200, 10_000

Status = Literal["ok", "output_differs", "build_failed", "run_failed", "rejected"]
Text = Annotated[str, Field(max_length=LONGEST_TEXT, pattern=r"^[^\x00]*$")]
Texts = Annotated[list[Text], Field(max_length=100)]
Positive = Annotated[float, Field(ge=1e-9, le=1e12)]
Samples = Annotated[list[Positive], Field(max_length=MOST_REPEATS)]


class Recipe(Table):
    """How the application is built, run and compared."""

    build: Text
    run: Text
    stdout: bool = True
    outputs: Texts = []
    ignore: Texts = []
    rtol: Annotated[float, Field(ge=0, lt=1)] = 1e-5
    atol: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0


class InMep(Table):
    """The judge's verdict on the same machine."""

    status: verdict.Status
    message: Text = ""
    device: Text | None = None
    speedup: Positive | None = None
    speedup_interval: tuple[Positive, Positive] | None = None
    comparison: verdict.Comparison | None = None

    @classmethod
    def of(cls, judged: verdict.Verdict) -> Self:
        keys = judged.model_dump(include=set(cls.model_fields))
        return cls.model_validate(
            keys | {"message": judged.message.replace("\0", "")[:LONGEST_TEXT]}
        )

    @property
    def is_rejected(self) -> bool:
        return self.status not in ("ok", "unsupported")


class ValidationReport(Table):
    status: Status
    message: Text
    recipe: Recipe
    params: Annotated[dict[Identifier, ParameterValue], Field(max_length=100)] = {}
    machine: Text = ""
    own_patch: bool = Field(False, description="The user supplied the patch")
    before_ms: Samples = Field([], description="Each run without the patch")
    after_ms: Samples = Field([], description="Each run with it, in turn with those")
    mep: InMep | None = None

    @model_validator(mode="after")
    def _only_a_pass_has_times(self) -> Self:
        if len(self.before_ms) != len(self.after_ms):
            raise ValueError("before_ms and after_ms must be equally long")
        if bool(self.before_ms) != self.ok:
            raise ValueError("a validation has times if, and only if, its status is ok")
        return self

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def speedup(self) -> Speedup | None:
        return compare_times(self.before_ms, self.after_ms) if self.ok else None

    @property
    def times_ms(self) -> tuple[float, float] | None:
        return (trimmed_mean(self.before_ms), trimmed_mean(self.after_ms)) if self.ok else None

    def with_verdict(self, mep: InMep | None) -> Self:
        """One run of an application tries fewer inputs than the judge, and cannot overrule it."""
        changes: dict[str, Any] = {"mep": mep}
        if self.ok and mep and mep.is_rejected:
            message = "The application's output is the same, but the judge rejects the variant"
            changes |= {"status": "rejected", "message": message, "before_ms": [], "after_ms": []}
        return self.model_validate(dict(self) | changes)

    def summary(self) -> dict[str, Any]:
        found = self.speedup
        return self.model_dump(mode="json") | {
            "speedup": found and found.factor,
            "speedup_interval": found and found.interval,
            "comparison": found and found.comparison,
        }

"""What a prediction is asked and what it answers. The models themselves are never kept."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from kernelhub.engine import units
from kernelhub.engine.mep.expressions import Value
from kernelhub.engine.mep.fields import Table
from kernelhub.engine.mep.model import describe

COUNT, LARGEST_COUNT = 20, 1000
CONFIDENCE = 0.9
SHORTLIST = 5

Unit = Literal["device", "size", "kernel"]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]


class PredictOptions(Table):
    count: int = Field(default=COUNT, ge=1, le=LARGEST_COUNT, description="Configurations to list")
    new_device: str | None = Field(
        default=None,
        max_length=200,
        description="From `device`, where the hub has none such",
    )


class _Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Prediction(_Part):
    params: dict[str, Value]
    time_ms: Positive | None = Field(
        default=None, description="None where only the order is predicted"
    )
    interval_ms: tuple[Positive, Positive] | None = None
    relative_time: Positive = Field(description="Over the best configuration's")
    relative_interval: tuple[Positive, Positive] = Field(
        description="Without the doubt that all configurations share"
    )
    failure_chance: Share


class Score(_Part):
    """The best measured time over the time of a choice. A failure scores 0."""

    predicted: Share
    default: Share | None
    random: Share
    predicted_shortlist: Share = Field(description=f"The best of the first {SHORTLIST}")
    random_shortlist: Share


class HeldOut(_Part):
    name: str
    configurations: int
    score: Score | None = Field(description="None where there was nothing to choose between")
    rank_correlation: float | None
    error_factor: Positive = Field(description="The median, in either direction")
    coverage: Share | None = Field(description="By intervals that the others calibrated")
    failure_error: Share = Field(description="The Brier score")
    constant_failure_error: Share = Field(description="That of one chance for all")


class Validation(_Part):
    unit: Unit
    mean: HeldOut
    held_out: list[HeldOut]


class Report(_Part):
    provenance: Literal["predicted"] = "predicted"
    basis: Literal["history", "source"] | None = None
    device: str | None = Field(
        default=None, description="None for any device that never ran the variant"
    )
    sizes: dict[str, int] = {}
    parameters: list[str] = Field(default=[], description="Those that vary, in order")
    predictions: list[Prediction] = Field(default=[], description="The most promising first")
    confidence: Share = CONFIDENCE
    shared_factor: Positive | None = Field(
        default=None, description="By which all times may be off alike"
    )
    validation: Validation | None = None
    too_little_data: str | None = Field(
        default=None, description="What is lacking, and what is enough"
    )
    measurements: int = 0
    learnt_from: list[str] = []
    notes: list[str] = []

    def configuration(self, prediction: Prediction) -> str:
        params = prediction.params
        return describe({name: params[name] for name in self.parameters if name in params})

    @property
    def message(self) -> str:
        if not self.predictions:
            return self.too_little_data or "Every configuration has been measured there."
        first = self.predictions[0]
        name = self.configuration(first) or "the only configuration"
        text = f"Predicted best of those untried: {name}"
        if first.time_ms and first.interval_ms:
            low, high = map(units.duration, first.interval_ms)
            text += f", in {units.duration(first.time_ms)} ({low} to {high})"
        return f"{text}. It rests on too little data." if self.too_little_data else f"{text}."

from datetime import datetime
from typing import Any

from ninja import Field, Schema

from kernelhub.engine.mep.fields import Prose, Table
from kernelhub.history.models import LONGEST_INTERVAL_HOURS, Regression
from kernelhub.results.models import Measurement


class RegressionOut(Schema):
    id: int
    state: Regression.State = Field(description="`suspected` while only the last point is slow")
    kernel: str = Field(alias="kernel.name")
    variant: int = Field(alias="measurement.variant_id")
    variant_name: str = Field(alias="measurement.series.variant.name")
    series: int = Field(alias="measurement.series_id")
    device: str = Field(alias="measurement.series.device.name")
    sizes: dict[str, int] = Field(alias="measurement.series.sizes")
    params: dict[str, Any] = Field(alias="measurement.series.params")
    measurement: int = Field(alias="measurement_id", description="The first slow one")
    predecessor: int | None = Field(
        alias="predecessor_id", description="For an edit, the variant that was faster"
    )
    in_turn: bool = Field(description="Whether it ran in turn with that variant")
    before_ms: float
    after_ms: float
    change: float = Field(description="0.1 is 10% slower")
    noise: float | None = Field(description="The series' standard deviation, as a share")
    changed: dict[str, tuple[str, str]] = Field(
        description="Of commit, driver and compiler, each that changed with it: from and to"
    )
    started_at: datetime
    recovered_at: datetime | None
    accepted_by: str
    reason: str
    url: str = Field(alias="get_absolute_url", description="The path of its series' page")


class AcceptanceIn(Table):
    reason: Prose = ""


class PointOut(Schema):
    id: int = Field(description="The measurement's")
    measured_at: datetime
    status: str
    time_ms: float | None
    spread: float | None
    provenance: str
    review: str
    commit: str | None
    driver: str | None
    compiler: str | None
    job: int | None = Field(alias="job_id")

    @staticmethod
    def resolve_commit(point: Measurement) -> Any:
        return point.environment.get("commit")

    @staticmethod
    def resolve_driver(point: Measurement) -> Any:
        return point.environment.get("driver")

    @staticmethod
    def resolve_compiler(point: Measurement) -> Any:
        return point.environment.get("compiler")


class SeriesOut(Schema):
    id: int
    kernel: str = Field(alias="variant.kernel.name")
    variant: int = Field(alias="variant_id")
    device: str = Field(alias="device.name")
    sizes: dict[str, int]
    params: dict[str, Any]
    cache_mode: str = Field(alias="ranking.cache_mode")
    time_ms: float | None = Field(description="Of its latest accepted measurement")
    points: int = Field(description="How many accepted times it has")
    across_edits: list[int] = Field(description="Its like in each version, oldest first")


class ScheduleIn(Table):
    every_hours: int = Field(ge=1, le=LONGEST_INTERVAL_HOURS)
    variant: int | Prose | None = Field(None, description="An id or name. Default: all current")
    device: Prose | None = Field(None, description="Default: any that runs it")


class ScheduleOut(Schema):
    id: int
    every_hours: int
    variant: int | None = Field(alias="variant_id")
    device: str | None = Field(None, alias="device.name")
    next_at: datetime
    last_job: int | None = Field(alias="last_job_id")
    problem: str = Field(description="Why its last run could not be queued")

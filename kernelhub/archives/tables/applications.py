"""What came from users' applications: sources, profiles, metrics and validations."""

from pydantic import Field

from kernelhub.applications.models import Validation
from kernelhub.archives.passage import Restoration
from kernelhub.archives.row import Authored
from kernelhub.archives.tables.catalog import with_source
from kernelhub.archives.values import Digest, Id, Keys, Label
from kernelhub.engine.errors import BadRequest
from kernelhub.engine.formats.hotspots import Ranking
from kernelhub.engine.formats.ncu_launch import ProfiledLaunch
from kernelhub.engine.mep.bundle import unpack
from kernelhub.engine.mep.model import Place
from kernelhub.engine.mep.parse import validate
from kernelhub.engine.mep.plan import choose_params
from kernelhub.engine.patch.validation.report import ValidationReport
from kernelhub.profiles.models import Metrics, Profile
from kernelhub.sources.models import Upload

_RECORD = Place("", "record")


class UploadRow(Authored):
    TABLE, MODEL, SAME_BY, HAS_FILES = "uploads", Upload, ("created_at", "name"), True

    name: Label
    archive: Digest
    files: list[str]
    include_folders: list[str]
    defines: dict[str, str]
    kernels: list[dict[str, str]]
    missing_headers: list[str]

    def build(self, into: Restoration) -> Upload:
        upload: Upload = super().build(into)
        contents = unpack(bytes(upload.archive), self.name)
        into.archive.count(sum(map(len, contents.values())))
        if missing := set(self.files) - contents.keys():
            raise BadRequest(f"files: {min(missing)[:200]} is not in its archive")
        return upload


class ProfileRow(Authored):
    TABLE, MODEL, SAME_BY = "profiles", Profile, ("created_at", "name")

    name: Label
    record: Keys

    def build(self, into: Restoration) -> Profile:
        ranking = validate(Ranking, self.record, _RECORD)
        times = (ranking.time_ms, *(kernel.time_ms for kernel in ranking.kernels))
        shares = (kernel.share for kernel in ranking.kernels)
        if not all(0 <= time < 1e15 for time in times) or not all(0 <= s <= 1 for s in shares):
            raise BadRequest("record: a time or a share is not plausible")
        return super().build(into)  # type: ignore[no-any-return]


class _OfVariant(Authored):
    IN_PROJECT, SAME_BY = "variant__kernel__project", ("variant_id", "created_at")

    variant: Id


class MetricsRow(_OfVariant):
    TABLE, MODEL = "metrics", Metrics

    name: Label
    record: list[Keys] = Field(min_length=1)

    def build(self, into: Restoration) -> Metrics:
        with_source(into, self.variant)
        for at, launch in enumerate(self.record):
            validate(ProfiledLaunch, launch, _RECORD / at)
        return super().build(into)  # type: ignore[no-any-return]


class ValidationRow(_OfVariant):
    TABLE, MODEL = "validations", Validation

    record: Keys

    def build(self, into: Restoration) -> Validation:
        report = validate(ValidationReport, self.record, _RECORD)
        choose_params(with_source(into, self.variant).content, report.params)
        validation: Validation = super().build(into)
        report = report.with_verdict(report.mep)
        validation.status, validation.record = report.status, report.model_dump(mode="json")
        validation.speedup = report.speedup.factor if report.speedup else None
        return validation

import json
from datetime import datetime
from typing import Any

from ninja import Field, Schema
from pydantic import SkipValidation, field_validator

from kernelhub.catalog.models import Kernel, Revision, Variant
from kernelhub.engine import limits
from kernelhub.engine.mep.fields import Name, Prose
from kernelhub.engine.mep.spec import MepSpec, VariantSpec
from kernelhub.history.commits import Checkout


def _no_larger_than_a_file(keys: Any) -> Any:
    if len(json.dumps(keys)) > limits.TEXT_FILE_BYTES:
        raise ValueError(f"is larger than {limits.TEXT_FILE_BYTES // limits.MIB} MiB")
    return keys


class KernelIn(Checkout):
    # The engine validates `mep` together with its files, so that errors read the same everywhere.
    mep: SkipValidation[MepSpec] = Field(description="The keys of mep.toml")
    files: dict[str, str] = Field(description="The text of each file that the MEP names")

    _check_size = field_validator("mep")(_no_larger_than_a_file)


class VariantIn(Checkout):
    variant: dict[str, Any] = Field(
        description="The keys of a VariantSpec. Without `launch`, the parent's other keys are kept",
        examples=[{"source": "tiled.cl"}],
    )
    files: dict[str, str] = Field({}, description="The text of the source and its headers")
    name: Name | None = Field(None, description="Default: the source's name")
    note: Prose = ""
    parent: int | Name | None = Field(None, description="An id or name. Default: the original")

    _check_size = field_validator("variant")(_no_larger_than_a_file)


class KernelOut(Schema):
    name: str
    project: str = Field(alias="project.slug")
    description: str
    revision: int = Field(alias="revision.number")
    state: str = Field(alias="revision.state", description="unchecked, accepted or refused")
    refusal: str = Field(alias="revision.refusal")
    created_at: datetime
    url: str = Field(alias="get_absolute_url", description="The path of its page")


class KernelDetailOut(KernelOut):
    original: int | None = Field(description="The original variant's id")
    mep: dict[str, Any] | None = Field(description="Null for a kernel that came from an import")
    files: dict[str, str]

    @staticmethod
    def resolve_original(kernel: Kernel) -> int | None:
        return revision.original.pk if (revision := _with_mep(kernel)) else None

    @staticmethod
    def resolve_files(kernel: Kernel) -> dict[str, str]:
        return revision.mep.sources if (revision := _with_mep(kernel)) else {}

    @staticmethod
    def resolve_mep(kernel: Kernel) -> dict[str, Any] | None:
        return revision.spec.keys_set() if (revision := _with_mep(kernel)) else None


def _with_mep(kernel: Kernel) -> Revision | None:
    return kernel.revision if kernel.revision and kernel.revision.has_mep else None


class VariantOut(Schema):
    id: int
    name: str
    kernel: str = Field(alias="kernel.name")
    revision: int = Field(alias="revision.number")
    parent: int | None = Field(alias="parent_id")
    origin: str
    language: str
    note: str
    created_at: datetime
    url: str = Field(alias="get_absolute_url", description="The path of its page")


class CompilationOut(Schema):
    architecture: str
    compiler: str
    status: str
    log: str
    resources: dict[str, dict[str, int]]
    assembly: str


class VariantDetailOut(VariantOut):
    variant: dict[str, Any] = Field(description=f"The keys of a {VariantSpec.__name__}")
    files: dict[str, str]
    compilations: list[CompilationOut] = Field(description="For GPUs, whether or not any is here")

    @staticmethod
    def resolve_variant(variant: Variant) -> dict[str, Any]:
        return variant.content.spec.keys_set() if variant.has_source else {}


class SubmissionOut(Schema):
    created: bool = Field(description="False where the hub already had this content")
    job: int = Field(description="The job that benchmarks it")


class KernelSubmittedOut(SubmissionOut, KernelDetailOut):
    pass


class VariantSubmittedOut(SubmissionOut, VariantDetailOut):
    pass

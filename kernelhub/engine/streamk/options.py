from collections.abc import Collection, Iterable
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from kernelhub.engine.errors import BadRequest
from kernelhub.engine.mep.fields import Table
from kernelhub.engine.streamk.problems import Gemm, Precision
from kernelhub.engine.streamk.shapes import Shape, read_shapes

GemmLanguage = Literal["cuda", "opencl", "openmp"]
Varied = Literal["tiles", "workers", "fixups"]

_PREFERRED: tuple[tuple[str, GemmLanguage], ...] = (
    *(("gpu", "cuda"), ("gpu", "opencl")),
    *(("cpu", "openmp"), ("cpu", "opencl")),
)


class StreamKOptions(Table):
    shapes: list[str] = Field(description='Such as ["1760x16x1760 TN"]; or text, such as a CSV')
    column_major: bool = Field(False, description="The shapes are BLAS calls, as DeepBench's are")
    language: GemmLanguage | None = Field(None, description="Default: the best that can be timed")
    precision: Precision = "float32"
    vary: list[Varied] = Field([], description="What to try besides the schedules")
    prune: bool = Field(False, description="Skip what earlier results show to be hopeless")

    @field_validator("shapes", mode="before")
    @classmethod
    def _read(cls, given: Any) -> list[str]:
        lines = map(str, given) if isinstance(given, list) else [str(given or "")]
        try:
            return [str(shape) for shape in read_shapes("\n".join(lines), file="")]
        except BadRequest as error:
            raise ValueError(str(error)) from None

    @field_validator("vary")
    @classmethod
    def _each_once(cls, given: list[Varied]) -> list[Varied]:
        return sorted(set(given))

    @model_validator(mode="after")
    def _has_a_kernel(self) -> Self:
        try:
            Gemm(self.language or "cuda", self.precision)
        except BadRequest as error:
            raise ValueError(str(error)) from None
        return self

    @property
    def shape_list(self) -> list[Shape]:
        """As the kernels take them, which is row-major."""
        shapes = [Shape.named(name) for name in self.shapes]
        return [shape.in_row_major() for shape in shapes] if self.column_major else shapes

    def gemm_for(self, shape: Shape) -> Gemm:
        assert self.language  # `settled` gives it one.
        return Gemm(self.language, self.precision, shape.trans_a, shape.trans_b)

    def settled(self, devices: Iterable[tuple[str, Collection[str]]]) -> Self:
        """With a language, if any will do. Each device is its kind and those that it can time."""
        able = {(kind, language) for kind, languages in devices for language in languages}
        found = (language for kind, language in _PREFERRED if (kind, language) in able)
        language = self.language or ("cuda" if self.precision == "float16" else next(found, None))
        return self.model_copy(update={"language": language})

"""The keys of `mep.toml` and of a variant file. These models are also the REST schema."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, StrictInt, Tag, model_validator

from kernelhub.engine.mep import expressions
from kernelhub.engine.mep.expressions import Value
from kernelhub.engine.mep.fields import (
    AnyCase,
    Bounds,
    DataType,
    EntryName,
    Expression,
    Expressions,
    FileName,
    Identifier,
    Name,
    OneOrMore,
    ParameterValue,
    Prose,
    StatedValue,
    Table,
    VariableName,
)
from kernelhub.engine.mep.languages import Language

FORMAT = 1

Role = Annotated[Literal["in", "out", "inout", "clobber"], AnyCase]


class Size(Table):
    value: Annotated[StrictInt, Field(ge=1, lt=2**63)]
    range: Annotated[list[StrictInt], Field(min_length=2, max_length=2)] | None = None
    fixed: bool = False

    @model_validator(mode="after")
    def _inside_range(self) -> Self:
        if self.range and not 1 <= self.range[0] <= self.value <= self.range[1]:
            raise ValueError(f"range {self.range} must start at 1 or more and hold {self.value}")
        return self


class RecordField(Table):
    """One member of a struct. A file may give just its type: `x = "float32"`."""

    type: DataType
    shape: Annotated[list[Annotated[StrictInt, Field(ge=1)]], OneOrMore, Field(max_length=4)] = []
    align: StrictInt = 1  # at least; the strictest field's is also the record's

    @model_validator(mode="after")
    def _power_of_two(self) -> Self:
        if not 1 <= self.align <= 256 or self.align.bit_count() != 1:
            raise ValueError(f"align is {self.align}; expected a power of two up to 256")
        return self


def _field_table(field: Any) -> Any:
    return {"type": field} if isinstance(field, str) else field


Record = Annotated[
    dict[
        Identifier,
        Annotated[
            RecordField, BeforeValidator(_field_table, json_schema_input_type=str | RecordField)
        ],
    ],
    Field(min_length=1),
]


class Fill(Table):
    """For records, `fields` has a fill for each field named; any other kind serves them all."""

    uniform: Bounds | None = None
    integers: Bounds | None = None
    constant: Expression | None = None
    file: FileName | None = None
    offsets: Expression | None = None
    expr: Expression | None = None
    fields: dict[Identifier, "Fill"] | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if len(self.keys_set()) != 1:
            raise ValueError(f"a fill has exactly one of: {', '.join(type(self).model_fields)}")
        return self

    def of(self, field: str) -> "Fill | None":
        return self if self.fields is None else self.fields.get(field)

    @property
    def files(self) -> list[str]:
        inner = [file for fill in (self.fields or {}).values() for file in fill.files]
        return [self.file] if self.file else inner


class Scalar(Table):
    """An argument passed by value: a number or a record."""

    type: DataType
    value: StatedValue


class Scratch(Table):
    type: DataType
    shape: Annotated[Expressions, Field(min_length=1, max_length=8)]
    # Elements of garbage that may be read: [before, after], or one count for both.
    pad: Annotated[Expressions, Field(max_length=2)] = []


class Buffer(Scratch):
    role: Role
    symbol: VariableName | None = None  # the __constant__ or __device__ variable that gets a copy
    fill: Fill | None = None
    tolerance: Annotated[float, Field(ge=0, lt=1)] | None = None
    max_mismatch: Annotated[float, Field(ge=0, le=0.1)] = 0

    @model_validator(mode="after")
    def _only_outputs_are_compared(self) -> Self:
        if self.role == "in" and (self.tolerance is not None or self.max_mismatch):
            raise ValueError('an "in" buffer must come back unchanged, so it has no tolerance')
        if self.role == "clobber" and (self.tolerance is not None or self.max_mismatch):
            raise ValueError('a "clobber" buffer is not compared, so it has no tolerance')
        return self

    @model_validator(mode="after")
    def _symbols_are_only_copied_in(self) -> Self:
        if self.symbol and self.is_output:
            raise ValueError('a symbol is not copied back, so its role is "in" or "clobber"')
        if self.symbol and self.pad:
            raise ValueError("a symbol has no pad; declare its variable larger instead")
        return self

    @property
    def is_output(self) -> bool:
        return self.role in ("out", "inout")

    @model_validator(mode="after")
    def _outputs_have_no_fill(self) -> Self:
        if self.role == "out" and self.fill:
            raise ValueError('an "out" buffer starts as garbage; use role = "inout" to fill it')
        return self


class LocalMemory(Table):
    local: Expression


def _has(value: Any, key: str) -> bool:
    return key in value if isinstance(value, dict) else hasattr(value, key)


# Tags are in brackets so that an error's key can leave them out.
Argument = Annotated[
    Annotated[Scalar, Tag("[scalar]")] | Annotated[Buffer, Tag("[buffer]")],
    Discriminator(
        lambda arg: "[buffer]" if _has(arg, "shape") or _has(arg, "role") else "[scalar]"
    ),
]
LaunchArgument = Annotated[
    Annotated[str, Tag("[name]")]
    | Annotated[Scalar, Tag("[scalar]")]
    | Annotated[LocalMemory, Tag("[local]")],
    Discriminator(
        lambda arg: (
            "[name]" if isinstance(arg, str) else "[local]" if _has(arg, "local") else "[scalar]"
        )
    ),
]
Dimensions = Annotated[Expressions, Field(max_length=3)]


class Loop(Table):
    var: Identifier
    start: Expression = Field(0, alias="from")
    to: Expression
    step: Expression = 1


class Launch(Table):
    """One kernel call or a group of launches, either of which may be repeated by `loop`."""

    kernel: EntryName | None = None
    args: list[LaunchArgument] = []
    grid: Dimensions = []
    block: Dimensions = []
    shared_bytes: Expression = 0
    loop: Loop | None = None
    swap: list[Identifier] | list[list[Identifier]] = []
    launch: Annotated[list["Launch"], OneOrMore] = []

    @model_validator(mode="after")
    def _call_or_group(self) -> Self:
        if bool(self.kernel) == bool(self.launch):
            raise ValueError("needs either 'kernel' or a nested 'launch' list")
        if self.launch and (self.args or self.grid or self.block or self.shared_bytes):
            raise ValueError("args, grid, block and shared_bytes belong on the nested launches")
        if any(len(set(names)) != len(names) or len(names) < 2 for names in self.swaps):
            raise ValueError("swap takes two or more different buffers")
        return self

    @property
    def swaps(self) -> list[list[str]]:
        names = [name for name in self.swap if isinstance(name, str)]
        return [names] if names else [group for group in self.swap if isinstance(group, list)]


class PlanStep(Table):
    """A call of a spectrum, and the codelet that answers it. Its own calls follow, one deeper."""

    depth: Annotated[StrictInt, Field(ge=0, le=32)] = 0
    spectrum: Identifier
    codelet: Identifier
    kind: Literal["autonomous", "cooperative", "compound"]
    called_at: Identifier
    level: Identifier
    team: Identifier | None = None


class Derivation(Table):
    """How a synthesised variant was composed. It is only shown, and changes nothing that runs."""

    hierarchy: Name
    levels: Annotated[list[Identifier], Field(min_length=1, max_length=6)]
    steps: Annotated[list[PlanStep], Field(min_length=1, max_length=1000)]

    @model_validator(mode="after")
    def _names_its_levels(self) -> Self:
        named = {name for step in self.steps for name in (step.called_at, step.level, step.team)}
        if strangers := named - {None, *self.levels}:
            raise ValueError(f"{min(map(str, strangers))!r} is not among its levels")
        return self


class VariantSpec(Table):
    language: Annotated[Language, AnyCase]
    source: FileName
    params: dict[Identifier, Annotated[list[ParameterValue], Field(min_length=1), OneOrMore]] = {}
    restrictions: Expressions = []
    defines: dict[Identifier, Expression] = {}
    flags: Annotated[list[str], OneOrMore] = []
    scratch: dict[Identifier, Scratch] = {}
    launch: Annotated[list[Launch], Field(min_length=1), OneOrMore]
    plan: Derivation | None = None

    def heritable_keys(self) -> dict[str, Any]:
        """A changed source no longer follows the plan."""
        return {key: value for key, value in self.keys_set().items() if key != "plan"}

    @property
    def default_params(self) -> dict[str, Value]:
        return {name: values[0] for name, values in self.params.items()}

    def calls(self) -> Iterator[Launch]:
        """Every kernel call, at any depth, in the order written."""
        pending = self.launch[::-1]
        while pending:
            launch = pending.pop()
            pending += launch.launch[::-1]
            if launch.kernel:
                yield launch

    def passes(self, name: str) -> bool:
        return any(name in call.args for call in self.calls())


class Work(Table):
    """What any variant must do, as expressions over the sizes. It places a time on a roofline."""

    operations: Expression
    bytes: Expression
    precision: Annotated[Literal["float16", "float32", "float64"], AnyCase]

    COUNTS: ClassVar = ("operations", "bytes")

    def count(self, key: str, sizes: Mapping[str, int]) -> float:
        value = expressions.evaluate(getattr(self, key), sizes)
        if not isinstance(value, int | float) or not 1e-9 < value < 1e100:
            raise ValueError(f"must be a positive number, not {value!r}")
        return float(value)


def _size_table(size: Any) -> Any:
    return size if isinstance(size, dict | Size) else {"value": size}


class MepSpec(Table):
    format: int = FORMAT
    name: Name
    description: Prose = ""
    valid: Expressions = []
    sizes: dict[
        Identifier,
        Annotated[Size, BeforeValidator(_size_table, json_schema_input_type=int | Size)],
    ] = {}
    records: Annotated[dict[Identifier, Record], Field(max_length=64)] = {}
    args: dict[Identifier, Argument]
    work: Work | None = None
    original: VariantSpec
    reference: VariantSpec | None = None
    application: FileName | None = None

    @model_validator(mode="before")
    @classmethod
    def _refuse_other_formats(cls, data: Any) -> Any:
        # First, because a newer format's keys would otherwise be called unknown.
        if isinstance(data, dict) and data.get("format", FORMAT) != FORMAT:
            raise ValueError(
                f"format {data['format']!r} is not supported: this KernelHub reads format {FORMAT}"
            )
        return data

    @property
    def timed_sizes(self) -> dict[str, int]:
        return {name: size.value for name, size in self.sizes.items()}

    @property
    def buffers(self) -> dict[str, Buffer]:
        return {name: arg for name, arg in self.args.items() if isinstance(arg, Buffer)}

    @property
    def outputs(self) -> list[str]:
        return [name for name, buffer in self.buffers.items() if buffer.is_output]

    @property
    def clobbered(self) -> list[str]:
        return [name for name, buffer in self.buffers.items() if buffer.role == "clobber"]

    @property
    def symbols(self) -> dict[str, str]:
        """By the buffer's name."""
        return {name: buffer.symbol for name, buffer in self.buffers.items() if buffer.symbol}

"""The kinds of value that users' files and requests hold, and the table that holds them."""

import math
import re
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    model_validator,
)

from kernelhub.engine.errors import suggest
from kernelhub.engine.mep import expressions
from kernelhub.engine.mep.expressions import Value

DATA_TYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64"),
)
_DEEPEST_VALUE = 48


def _matching(pattern: str, description: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"{text[:80]!r} is not {description}")
        return text

    return AfterValidator(check)


def _number(value: Any, otherwise: str) -> Value:
    if not isinstance(value, int | float) or not abs(value) <= 1e308 or math.isnan(value):
        raise ValueError(f"expected a finite number or {otherwise}")
    return value


def _expression(value: Any) -> Value:
    if not isinstance(value, str):
        return _number(value, "an expression in quotes")
    expressions.parse(value)
    return value


def _stated_value(value: Any, depth: int = 0) -> Any:
    """An expression, or for a record a table of its fields, whose arrays are lists."""
    if depth > _DEEPEST_VALUE:
        raise ValueError("is nested too deeply")
    if isinstance(value, dict):
        return {str(key): _stated_value(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_stated_value(inner, depth + 1) for inner in value]
    return _expression(value)


def _type_name(name: str) -> str:
    return plain if (plain := name.strip().lower()) in DATA_TYPES else name.strip()


def _parameter_value(value: Any) -> Value:
    if isinstance(value, str) and re.fullmatch(r"[\w.+-][\w .+-]{0,63}", value, re.ASCII):
        return value
    return _number(value, 'a plain word such as "float4"')


AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])

Expression = Annotated[Value, PlainValidator(_expression, json_schema_input_type=Value)]
ParameterValue = Annotated[Value, PlainValidator(_parameter_value, json_schema_input_type=Value)]
Expressions = Annotated[list[Expression], OneOrMore]
Bounds = Annotated[list[Expression], Field(min_length=2, max_length=2)]
Identifier = Annotated[str, _matching(r"[A-Za-z_]\w{0,63}", "a C identifier")]
Name = Annotated[
    str, _matching(r"[A-Za-z0-9][\w.+-]{0,99}", "a name of up to 100 letters, digits and _ . + -")
]
EntryName = Annotated[
    str, _matching(r"[A-Za-z_][\w:]{0,200}(<[\w:, <>-]{1,200}>)?", "the name of a function")
]
FileName = Annotated[
    str,
    BeforeValidator(lambda name: name.removeprefix("./") if isinstance(name, str) else name),
    AfterValidator(lambda name: check_file_name(name)),
]
Prose = Annotated[
    str, Field(max_length=2000), _matching(r"[^\x00\ud800-\udfff]*", "printable text")
]
DataType = Annotated[
    str,
    Field(max_length=64, description=f"{', '.join(DATA_TYPES)}, or a record's name"),
    AfterValidator(_type_name),
]
StatedValue = Annotated[
    Any,
    PlainValidator(
        lambda value: _stated_value(value), json_schema_input_type=Value | dict[str, Any]
    ),
]
VariableName = Annotated[
    str, _matching(r"([A-Za-z_]\w{0,63}::){0,8}[A-Za-z_]\w{0,63}", "the name of a variable")
]


def check_file_name(name: str) -> str:
    """Names are written to disk and into #include lines, so they stay plain and relative."""
    if len(name) > 200 or not all(re.fullmatch(r"\w[\w .+()-]*", p) for p in name.split("/")):
        raise ValueError(f"{name[:80]!r} is not a plain file name inside the folder")
    return name


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", serialize_by_alias=True)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in known:
                raise ValueError(f"unknown key {key!r}{suggest(key, known)}")
        return data

    def keys_set(self) -> dict[str, Any]:
        """The table as a file would hold it."""
        return self.model_dump(mode="json", exclude_defaults=True)

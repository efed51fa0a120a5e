"""A variant's parameters and defines as macros, which win over the source's own."""

import re
from collections.abc import Mapping
from typing import Any

from kernelhub.engine.mep.expressions import Value, evaluate
from kernelhub.engine.mep.model import Variant

_NOT_CODE = r""""(?:\\[\s\S]|[^"\\\n])*+"?|'\\?"'|//(?:\\\n|.)*+|/\*(?s:.*?)(?:\*/|\Z)"""


def macros_of(
    variant: Variant, scope: Mapping[str, Value], params: Mapping[str, Value]
) -> dict[str, str]:
    values = dict(params)
    for name, expression in variant.spec.defines.items():
        with (variant.place / "defines" / name).blamed():
            values[name] = _macro_value(evaluate(expression, scope))
    return {name: str(int(v) if isinstance(v, bool) else v) for name, v in values.items()}


def _macro_value(value: Any) -> Value:
    if not isinstance(value, Value) or not re.fullmatch(r"[\w .+-]+", str(value), re.ASCII):
        raise ValueError(f"{value!r} is neither a number nor a plain word")
    return value


def without_macros(source: str, macros: Mapping[str, str]) -> str:
    """Blanks the source's own definitions of `macros`, keeping its line numbers."""
    if not macros:
        return source
    directive = rf"^(?:[ \t]|/\*.*?\*/)*+#[ \t]*(?:define|undef)[ \t]+(?:{'|'.join(macros)})\b"
    return re.sub(
        rf"({directive}(?:{_NOT_CODE}|\\\n|.)*+)|{_NOT_CODE}",
        lambda found: "\n" * found[0].count("\n") if found[1] else found[0],
        source,
        flags=re.MULTILINE,
    )

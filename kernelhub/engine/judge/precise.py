"""The original rewritten in float64, which shows how far its own answers have drifted."""

import re
from typing import Any

from kernelhub.engine.mep.fields import Table
from kernelhub.engine.mep.model import Mep, Variant

_FLOAT_TYPE = re.compile(r"\bfloat(?=(2|3|4|8|16)?\b)(?!\.h)")
_FLOAT_LITERAL = re.compile(r"(?<![\w.])((?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][+-]?\d+)?)[fF]\b")


def in_float64(mep: Mep) -> Mep:
    """A textual rewrite. It may not compile, or may mean something else, so check its answers."""
    files = {
        name: _FLOAT_LITERAL.sub(r"\1", _FLOAT_TYPE.sub("double", text))
        for name, text in mep.oracle.files.items()
    }
    spec = mep.spec.model_copy(
        update=_widened(
            {"records": mep.spec.records, "args": mep.spec.args, "original": mep.oracle.spec}
        )
    )
    return Mep(spec, Variant(spec.original, files, mep.oracle.place), mep.data_files)


def _widened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _widened(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_widened(inner) for inner in value]
    if isinstance(value, Table):
        return value.model_copy(update={key: _widened_key(key, inner) for key, inner in value})
    return value


def _widened_key(key: str, value: Any) -> Any:
    if key == "type" and value == "float32":
        return "float64"
    if key == "kernel" and value:
        return _FLOAT_TYPE.sub("double", value)
    if key in ("local", "shared_bytes"):
        return f"2 * ({value})"
    return _widened(value)

"""From keys and file contents, wherever they came from, to a checked MEP or variant."""

import io
import posixpath
import re
import tomllib
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from kernelhub.engine import limits
from kernelhub.engine.errors import FormatError, Problem
from kernelhub.engine.mep.application import Application
from kernelhub.engine.mep.checks import check_mep, check_variant
from kernelhub.engine.mep.fields import check_file_name
from kernelhub.engine.mep.languages import GPU_LANGUAGES, language_of
from kernelhub.engine.mep.model import IN_MEP, MEP_FILE, Mep, Place, Variant, read_array
from kernelhub.engine.mep.spec import MepSpec, VariantSpec

# A file's content by its name relative to the folder, or None where there is no such file.
ReadFile = Callable[[str], bytes | None]
Model = TypeVar("Model", bound=BaseModel)

_LOCAL_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)"', re.MULTILINE)
_PLAIN_WORDS = {
    "missing": "missing",
    "model_type": "expected a table",
    "dict_type": "expected a table",
    "list_type": "expected a list",
    "int_type": "expected a whole number",
    "string_type": "expected text in quotes",
}


def reader_of(texts: Mapping[str, str]) -> ReadFile:
    return lambda name: texts[name].encode(errors="replace") if name in texts else None


def decode(content: bytes, name: str) -> str:
    if len(content) > limits.TEXT_FILE_BYTES:
        raise Place(name).error(f"is larger than {limits.TEXT_FILE_BYTES // limits.MIB} MiB")
    if b"\0" in content:
        raise Place(name).error("is not UTF-8 text")
    return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors="replace").read()


def parse_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise Place(name).error(f"is not valid TOML: {error}") from None


def validate(model: type[Model], keys: Any, place: Place) -> Model:
    try:
        return model.model_validate(keys)
    except ValidationError as error:
        raise FormatError(*(problem_of(detail, place) for detail in error.errors())) from None


def problem_of(detail: ErrorDetails, place: Place) -> Problem:
    for part in detail["loc"]:
        if "[" not in str(part):
            place /= part
    cause = _PLAIN_WORDS.get(detail["type"], detail["msg"].removeprefix("Value error, "))
    if detail["type"] == "literal_error":
        cause = f"is {str(detail['input'])[:80]!r}; expected {detail['ctx']['expected']}"
    return place.problem(cause[0].lower() + cause[1:])


def read_mep(read: ReadFile) -> Mep:
    if (content := read(MEP_FILE)) is None:
        raise IN_MEP.error("no such file; an MEP is a folder with mep.toml and its sources")
    return parse_mep(parse_toml(decode(content, MEP_FILE), MEP_FILE), read)


def parse_mep(keys: Any, read: ReadFile) -> Mep:
    spec = validate(MepSpec, keys, IN_MEP)

    def with_files(variant: VariantSpec, key: str) -> Variant:
        return Variant(variant, read_sources(variant.source, read, IN_MEP / key), IN_MEP / key)

    original = with_files(spec.original, "original")
    reference = with_files(spec.reference, "reference") if spec.reference else None
    data_files = {
        file: _data_file(file, read, IN_MEP / "args" / name / "fill")
        for name, buffer in spec.buffers.items()
        for file in (buffer.fill.files if buffer.fill else ())
    }
    if spec.application:
        data_files[spec.application] = _application_file(spec.application, read)
    mep = Mep(spec, original, data_files, reference)
    check_mep(mep)
    return mep


def read_variant(mep: Mep, name: str, read: ReadFile, parent: Variant | None = None) -> Variant:
    """The variant in a TOML file, or a bare source with its parent's other keys."""
    if (content := read(name)) is None:
        raise Place(name).error("no such file")
    is_toml = name.lower().endswith(".toml")
    keys = parse_toml(decode(content, name), name) if is_toml else {"source": name}
    return parse_variant(mep, keys, read, Place(name), parent)


def parse_variant(
    mep: Mep, keys: Mapping[str, Any], read: ReadFile, place: Place, parent: Variant | None = None
) -> Variant:
    """Without launches of its own, a variant keeps the keys of its parent that it does not set."""
    if not isinstance(keys, Mapping):
        raise place.error(_PLAIN_WORDS["dict_type"])
    parent = parent or mep.original
    implied = language_of(str(keys.get("source", "")), parent.language)
    keys = {"language": implied, **keys}
    if "launch" not in keys:
        keys = _inherited_keys(mep.spec, parent, str(keys["language"]).lower()) | keys
    spec = validate(VariantSpec, keys, place)
    read_inherited = reader_of(parent.files)

    def read_either(name: str) -> bytes | None:
        return own if (own := read(name)) is not None else read_inherited(name)

    variant = Variant(spec, read_sources(spec.source, read_either, place), place)
    check_variant(mep.spec, variant)
    return variant


def _inherited_keys(spec: MepSpec, parent: Variant, language: str) -> dict[str, Any]:
    keys = parent.spec.heritable_keys()
    if language != parent.language:
        keys.pop("flags", None)
    if language == "openmp":
        keys["launch"] = [_without_geometry(launch) for launch in keys["launch"]]
    if parent.language in GPU_LANGUAGES and language not in GPU_LANGUAGES:
        keys["launch"] = [_passing(list(spec.symbols), launch) for launch in keys["launch"]]
    return keys


def _passing(buffers: list[str], launch: dict[str, Any]) -> dict[str, Any]:
    if "launch" in launch:
        return launch | {"launch": [_passing(buffers, inner) for inner in launch["launch"]]}
    passed = launch.get("args", [])
    return launch | {"args": [*passed, *(name for name in buffers if name not in passed)]}


def _without_geometry(launch: dict[str, Any]) -> dict[str, Any]:
    return {
        key: [_without_geometry(inner) for inner in value] if key == "launch" else value
        for key, value in launch.items()
        if key not in ("grid", "block", "shared_bytes")
    }


def read_sources(source: str, read: ReadFile, place: Place) -> dict[str, str]:
    """The source and the headers beside it that it includes, at any depth."""
    if (content := read(source)) is None:
        raise (place / "source").error(f"no such file: {source}")
    files = {source: decode(content, source)}
    pending = [source]
    while pending:
        includer = pending.pop()
        for included in _LOCAL_INCLUDE.findall(files[includer]):
            for folder in (posixpath.dirname(includer), ""):
                name = posixpath.normpath(posixpath.join(folder, included))
                if name not in files and is_plain(name) and (header := read(name)) is not None:
                    files[name] = decode(header, name)
                    pending.append(name)
        if len(files) > limits.FILES:
            raise (place / "source").error(f"includes more than {limits.FILES} files")
    return files


def is_plain(name: str) -> bool:
    try:
        return bool(check_file_name(name))
    except ValueError:
        return False


def _application_file(name: str, read: ReadFile) -> bytes:
    if (content := read(name)) is None:
        raise (IN_MEP / "application").error(f"no such file: {name}")
    try:
        Application.model_validate_json(content)
    except ValidationError as error:
        raise FormatError(problem_of(error.errors()[0], Place(name))) from None
    return content


def _data_file(name: str, read: ReadFile, place: Place) -> bytes:
    if (content := read(name)) is None:
        raise place.error(f"no such file: {name}")
    try:
        read_array(content)
    except Exception as error:  # NumPy raises half a dozen kinds for a damaged header.
        raise place.error(f"{name} is not a NumPy .npy file of numbers: {error}") from None
    return content

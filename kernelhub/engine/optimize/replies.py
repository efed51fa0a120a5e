"""From a model's reply to a variant."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from kernelhub.engine.errors import FormatError
from kernelhub.engine.mep.languages import LANGUAGES, Language
from kernelhub.engine.mep.model import Mep, Place, Variant, canonical_hash
from kernelhub.engine.mep.parse import parse_toml, parse_variant, reader_of
from kernelhub.engine.mep.spec import VariantSpec
from kernelhub.engine.optimize.answer import Block, final_answer, read_answer
from kernelhub.engine.optimize.client import Reply

_C_TOKEN = re.compile(
    r'"(?:\\.|[^"\\\n])*+"?|//[^\n]*|/\*.*?(?:\*/|\Z)|\w+|[-+&|<>]+|\S', re.DOTALL
)
_TOML_START = re.compile(
    rf"(\s*#.*\n)*\s*(\[\[?(\w+\.)?launch\]|({'|'.join(VariantSpec.model_fields)})\s*=)"
)
_ELISION = re.compile(r"(^[ \t]*+|(//|/\*|\{)\s*+)(\.\.\.|…)", re.MULTILINE)
_CPP_FENCE = re.compile(r"(```|~~~) *(cpp|c\+\+|cxx)", re.IGNORECASE)
_NOT_SOURCE = ("sh", "bash", "shell", "console", "diff", "json", "python")
_IDEA_CHARACTERS = 300
_IN_REPLY = Place("the toml block")


class UnusableReply(Exception):
    def __init__(self, status: str, message: str, source: str = "") -> None:
        super().__init__(message)
        self.status, self.source = status, source


@dataclass(frozen=True)
class Proposal:
    idea: str
    variant: Variant


def read_proposal(
    reply: Reply,
    mep: Mep,
    parent: Variant,
    earlier_source: str = "",
    port_to: Language | None = None,
) -> Proposal:
    """A reply with keys alone applies them to `earlier_source`, or else to its parent's."""
    if reply.finish_reason == "length":
        raise UnusableReply("cut_off", "The reply was cut off at the server's length limit.")
    if not (text := final_answer(reply.text)):
        raise UnusableReply("empty_reply", "The reply held no answer.")
    answer = read_answer(text)
    # A stray fence after the code opens a block of prose, which loses nothing.
    if any(not b.is_closed and (b.label or re.search(r"[{=]", b.text)) for b in answer.blocks):
        raise UnusableReply("cut_off", "The reply ended inside a code block.")
    blocks = [block for block in answer.blocks if block.is_closed]
    tables = [block.text for block in blocks if _is_toml(block)]
    sources = [b.text for b in blocks if not _is_toml(b) and b.label not in _NOT_SOURCE]
    if not sources and not tables:
        raise UnusableReply("no_code", "The reply held no fenced source file.")
    source = _whole_file(sources, tables, parent) or earlier_source or parent.source
    path = PurePath(parent.spec.source).with_stem("candidate")
    if port_to == "openmp" and _CPP_FENCE.search(text):
        path = path.with_suffix(".cpp")
    elif port_to and port_to != parent.language:
        path = path.with_suffix(LANGUAGES[port_to].suffixes[0])
    name = str(path)
    try:
        keys = _keys(tables) | {"language": port_to or parent.language, "source": name}
        variant = parse_variant(mep, keys, reader_of({name: source}), _IN_REPLY, parent)
    except FormatError as error:
        raise UnusableReply("invalid", str(error), source) from None
    return Proposal(textwrap.shorten(answer.prose, _IDEA_CHARACTERS, placeholder="…"), variant)


def fingerprint(variant: Variant) -> str:
    """The same for variants that differ only in comments and layout."""
    keys = variant.spec.heritable_keys() | {"source": "", "params": variant.spec.default_params}
    return canonical_hash([keys, _code(variant.source)])


def _code(source: str) -> list[str]:
    return [token for token in _C_TOKEN.findall(source) if token[:2] not in ("//", "/*")]


def _is_toml(block: Block) -> bool:
    return block.label == "toml" or (";" not in block.text and bool(_TOML_START.match(block.text)))


def _keys(tables: list[str]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for table in tables:
        keys = parse_toml(table, _IN_REPLY.file)
        inner = keys.get("original", keys.get("variant"))
        merged |= inner if len(keys) == 1 and isinstance(inner, dict) else keys
    return merged


def _whole_file(sources: list[str], tables: list[str], parent: Variant) -> str:
    """Replies also quote the old code, excerpts and usage. Of equally good blocks, the last."""
    called = set(re.findall(r"""kernel\s*=\s*["'](\w+)""", "\n".join(tables))) or {
        str(call.kernel).partition("<")[0] for call in parent.spec.calls()
    }
    old_code = _code(parent.source)

    def merit(source: str) -> tuple[int, ...]:
        heads = " ".join(part for part, end in re.findall(r"([^;{]+)(\{?)", source) if end)
        defined = sum(bool(re.search(rf"\b{name}\s*\(", heads)) for name in called)
        is_whole, is_new = not _ELISION.search(source), _code(source) != old_code
        return defined, is_whole, is_new, 0 if defined else len(source)

    return max(reversed(sources), key=merit, default="")

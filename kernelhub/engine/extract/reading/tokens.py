"""C's tokens, each with its place in a file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from kernelhub.engine.mep.application import ENCODING

if TYPE_CHECKING:
    from kernelhub.engine.extract.reading.macros import Macro

_TOKEN = re.compile(
    r"""(?P<space>\xef\xbb\xbf|[ \t\r\f\v]+|\\\r?\n|//(?:\\\r?\n|[^\n])*|/\*(?s:.*?)(?:\*/|\Z))
    |(?P<newline>\n)
    |R"(?P<mark>\w{0,16})\((?s:.*?)(?:\)(?P=mark)"|\Z)
    |"(?:\\\r?\n|\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n]){1,10}'
    |\.?\d(?:[eEpP][+-]|'\w|[\w.])*|[\w$\x80-\xff]+
    |<<<|>>>|\.\.\.|<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||\#\#|::|[-+*/%&|^!=<>]=|.""",
    re.VERBOSE | re.ASCII,
)
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")


@dataclass(eq=False)
class Inclusion:
    """One reading of a file. A header that is included twice may mean two things."""

    file: str
    text: str
    macro_uses: list[tuple[int, "Macro"]] = field(default_factory=list)
    conditionals: list[tuple[int, int]] = field(default_factory=list)  # with the text they skip

    def place(self, offset: int) -> str:
        return f"{self.file}:{self.text.count(chr(10), 0, offset) + 1}"


class Token(NamedTuple):
    """One that a macro made has the place of the outermost invocation."""

    text: str
    source: Inclusion
    start: int
    end: int
    hidden: frozenset[str] = frozenset()  # macros that may not expand it again
    constant: str = ""  # the macro that stands for just this number
    follows_space: bool = False

    @property
    def is_name(self) -> bool:
        return self.text.isidentifier()

    @property
    def is_pragma(self) -> bool:
        return self.text.startswith("#pragma")


def lines_of(source: Inclusion) -> Iterator[list[Token]]:
    line: list[Token] = []
    last_end = 0
    for found in _TOKEN.finditer(source.text):
        if found["newline"] and line:
            yield line
            line = []
        elif not found["space"] and not found["newline"]:
            start, end = found.span()
            line.append(Token(found[0], source, start, end, follows_space=start > last_end))
            last_end = end
    if line:
        yield line


def depth_change(token: Token) -> int:
    return (token.text in _OPENING) - (token.text in _CLOSING)


def after_group(tokens: list[Token], opening: int) -> int:
    """The index past the bracket that closes the one at `opening`."""
    depth = 0
    for index in range(opening, len(tokens)):
        depth += depth_change(tokens[index])
        if depth <= 0:
            return index + 1
    return len(tokens)


def as_unicode(text: str) -> str:
    return text.encode(ENCODING).decode(errors="replace").replace("\r\n", "\n")


def as_bytes(text: str) -> str:
    return text.encode(errors="replace").decode(ENCODING)

"""C's preprocessor, over files that need no disk, and with no system headers."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from kernelhub.engine.errors import BadRequest
from kernelhub.engine.extract.reading import headers
from kernelhub.engine.extract.reading.arithmetic import integer_value
from kernelhub.engine.extract.reading.macros import Expander, Macro, read_definition
from kernelhub.engine.extract.reading.tokens import (
    Inclusion,
    Token,
    after_group,
    as_bytes,
    as_unicode,
    lines_of,
)
from kernelhub.engine.mep.application import ENCODING
from kernelhub.engine.mep.languages import Language

COMMAND_LINE, BUILT_IN = "-D", "the compiler"
MOST_FILE_BYTES = 8 << 20
MOST_UNITS = 200
_DEEPEST_INCLUDE = 50
_CHARACTERS_PER_TOKEN = 200  # Comments cost time too, in a file that is included again and again.
_UNITS = (".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".cl", ".ocl")
_HEADERS = (".h", ".hh", ".hpp", ".cuh")
_PREDEFINED: dict[Language, str] = {
    "cuda": "__CUDACC__=1 __NVCC__=1 __CUDA_ARCH__=800 __CUDACC_VER_MAJOR__=12 CUDA_VERSION=12000 "
    "CUDART_VERSION=12000",
    "hip": "__HIPCC__=1 __HIP__=1 __HIP_PLATFORM_AMD__=1 __HIP_DEVICE_COMPILE__=1",
    "opencl": "__OPENCL_VERSION__=120 __OPENCL_C_VERSION__=120 cl_khr_fp64=1",
    "openmp": "_OPENMP=201511",
}


@dataclass(frozen=True)
class Sources:
    """Paths are relative to the application's root."""

    read: Callable[[str], bytes | None]
    files: Sequence[str]
    include_folders: Sequence[str] = ()
    defines: Mapping[str, str] = field(default_factory=dict)

    def text(self, file: str) -> str | None:
        content = self.read(file)
        if content and len(content) > MOST_FILE_BYTES:
            raise BadRequest(f"{file} is larger than {MOST_FILE_BYTES >> 20} MiB")
        if content and b"\0" in content:
            raise BadRequest(f"{file} is not a text file; save it as UTF-8")
        return None if content is None else content.decode(ENCODING)


def macro_options(texts: Iterable[str]) -> dict[str, str]:
    """From a compiler's `-D NAME` and `-D NAME=VALUE`."""
    pairs = [text.strip().partition("=") for text in texts]
    for name, _, _ in pairs:
        if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, ]*\))?", name):
            raise BadRequest(f"-D {name[:80]} does not name a macro")
    return {name: value if equals else "1" for name, equals, value in pairs}


def is_source(name: str) -> bool:
    return name.lower().endswith((*_UNITS, *_HEADERS, ".inc", ".inl", ".def", ".hxx", ".tpp"))


def units_among(names: Iterable[str], whole: str) -> list[str]:
    """The files to read. Headers are read where they are included, unless there is nothing else."""
    names = sorted(name for name in names if not re.search(r"(^|/)\.", name))
    units, headers = ([n for n in names if n.lower().endswith(ends)] for ends in (_UNITS, _HEADERS))
    if not 0 < len(found := units or headers) <= MOST_UNITS:
        raise BadRequest(
            f"{whole} has {len(found):,} C, C++, CUDA, HIP or OpenCL sources; "
            f"expected 1 to {MOST_UNITS}, with the kernel and its launch among them"
        )
    return found


@dataclass
class _Branch:
    is_live: bool
    was_taken: bool


def _is_live(branches: list[_Branch]) -> bool:
    """No branch inside a dead one is ever taken."""
    return not branches or branches[-1].is_live


class Preprocessor(Expander):
    def __init__(self, sources: Sources, language: Language, is_cpp: bool) -> None:
        super().__init__()
        self.sources = sources
        self.tokens: list[Token] = []
        self.system_headers: list[str] = []
        self.missing_headers: list[str] = []
        self.definitions: list[Macro] = []
        self._read_once: set[str] = set()
        dialect = "__cplusplus=201703L" if is_cpp else "__STDC_VERSION__=201710L"
        known = f"{_PREDEFINED[language]} {dialect} __linux__=1 __unix__=1 __GNUC__=12".split()
        self._define_all(BUILT_IN, dict(pair.split("=") for pair in known))
        self._define_all(COMMAND_LINE, sources.defines)

    def _define_all(self, place: str, values: Mapping[str, str]) -> None:
        lines = (f"#define {name} {' '.join(value.split())}\n" for name, value in values.items())
        self.read(Inclusion(place, as_bytes("".join(lines))))

    def read(self, source: Inclusion, depth: int = 0) -> None:
        branches: list[_Branch] = []
        run: list[Token] = []
        skipped_from = 0
        self.charge(len(source.text) // _CHARACTERS_PER_TOKEN)
        for line in lines_of(source):
            self.charge(len(line))
            is_live = _is_live(branches)
            if line[0].text != "#":
                run += line if is_live else []
                continue
            self._emit(run)
            run, word = [], line[1].text if line[1:] else ""
            if word in ("if", "ifdef", "ifndef", "elif", "else", "endif"):
                self._branch(word, line, branches)
                skipped_from = line[0].start if is_live else skipped_from
                if _is_live(branches):
                    source.conditionals.append((skipped_from, line[-1].end))
            elif is_live and line[2:]:
                self._obey(word, line, depth)
        self._emit(run)

    def _emit(self, run: list[Token]) -> None:
        tokens, index = self.expand(run), 0
        while index < len(tokens):
            token, end = tokens[index], index + 1
            if token.text == "_Pragma":
                end = after_group(tokens, index + 1)
                words = "".join(inner.text for inner in tokens[index + 2 : end - 1]).strip('"')
                token = token._replace(text=f"#pragma {words}", end=tokens[end - 1].end)
            self.tokens.append(token)
            index = end

    def _branch(self, word: str, line: list[Token], branches: list[_Branch]) -> None:
        if word.startswith("if"):
            branches.append(_Branch(False, was_taken=not _is_live(branches)))
        if not branches:
            raise BadRequest(f"{line[0].source.place(line[0].start)}: #{word} without #if")
        if word == "endif":
            branches.pop()
            return
        branch = branches[-1]
        branch.is_live = not branch.was_taken and (word == "else" or self._holds(word, line[2:]))
        branch.was_taken |= branch.is_live

    def _holds(self, word: str, condition: list[Token]) -> bool:
        if word in ("ifdef", "ifndef"):
            return bool(condition) and self._is_defined(condition[0]) == (word == "ifdef")
        plain, index = [], 0
        while index < len(condition):
            token, end = condition[index], index + 1
            if token.text == "defined" or token.text.startswith("__has_"):
                end = after_group(condition, index + 1)
                names = [inner for inner in condition[index + 1 : end] if inner.is_name]
                holds = token.text == "defined" and bool(names) and self._is_defined(names[0])
                token = token._replace(text=str(int(holds)))
            plain.append(token)
            index = end
        words = [str(int(t.text == "true")) if t.is_name else t.text for t in self.expand(plain)]
        return bool(integer_value(words))

    def _is_defined(self, name: Token) -> bool:
        if macro := self.macros.get(name.text):
            name.source.macro_uses.append((name.start, macro))
        return bool(macro)

    def _obey(self, word: str, line: list[Token], depth: int) -> None:
        if word == "define":
            self.macros[line[2].text] = macro = read_definition(line)
            self.definitions.append(macro)
        elif word == "undef":
            self.macros.pop(line[2].text, None)
        elif word == "include":
            self._include(line, depth)
        elif word == "pragma" and line[2].text == "once":
            self._read_once.add(line[0].source.file)
        elif word == "pragma":
            text = " ".join(token.text for token in self.expand(line[2:]))
            self.tokens.append(line[0]._replace(text=f"#pragma {text}", end=line[-1].end))

    def _include(self, line: list[Token], depth: int) -> None:
        operand = self.expand(line[2:]) if line[2].is_name else line[2:]
        if not (found := re.match(r'([<"])(.+?)[>"]', "".join(token.text for token in operand))):
            return
        name, source = as_unicode(found[2]).replace("\\", "/"), line[0].source
        if depth > _DEEPEST_INCLUDE:
            raise BadRequest(f"{source.place(line[0].start)}: {name} includes itself without end")
        is_system = headers.is_system(name)
        folders = [posixpath.dirname(source.file)] if found[1] == '"' else []
        for folder in (*folders, *(() if is_system else self.sources.include_folders)):
            path = posixpath.normpath(posixpath.join(folder, name))
            if (text := self.sources.text(path)) is not None:
                if path not in self._read_once:
                    self.read(Inclusion(path, text), depth + 1)
                return
        is_missing = found[1] == '"' and not is_system
        (self.missing_headers if is_missing else self.system_headers).append(name)

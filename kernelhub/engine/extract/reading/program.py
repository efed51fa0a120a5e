"""All the translation units that the user named, and the look-up of names across them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from kernelhub.engine.errors import BadRequest, suggest
from kernelhub.engine.extract.reading import headers
from kernelhub.engine.extract.reading.pieces import Piece, Unit, cut
from kernelhub.engine.extract.reading.preprocessor import Preprocessor, Sources
from kernelhub.engine.extract.reading.tokens import Inclusion
from kernelhub.engine.mep.languages import Language

_HIP = re.compile(r"#\s*include\s*[<\"]hip/|\bhipLaunchKernel|\bhipMalloc\b")
_CUDA = re.compile(r"\b__(global|device)__\b|<<<")
_OPENCL = re.compile(r"^[ \t]*(__)?kernel\s+void\b[^\"\\]*$", re.MULTILINE)
_BUILD_OPTION = re.compile(r'[" ]-D ?(\w+)(?:=([\w.%]+)|(?=[" ]))')


def last_part(name: str) -> str:
    return name.rpartition("::")[2]


class Program:
    def __init__(self, sources: Sources, language: Language | None = None) -> None:
        self.sources = sources
        self._tokens_made = 0
        texts = {file: self._text_of(file) for file in sources.files}
        is_hip = any(file.endswith(".hip") or _HIP.search(text) for file, text in texts.items())
        languages = {f: language or _language_of(f, text, is_hip) for f, text in texts.items()}
        self.units: list[Unit] = []
        self._named: dict[str, list[Piece]] = defaultdict(list)
        try:
            # OpenCL comes last, since its host may define macros for it.
            for file in sorted(texts, key=lambda file: languages[file] == "opencl"):
                self.units.append(self._unit(file, texts[file], languages[file]))
            for piece in self.pieces():
                for name in {last_part(name) for name in piece.names}:
                    self._named[name].append(piece)
        except RecursionError:
            raise BadRequest("the sources nest macros, names or brackets too deeply") from None

    def _text_of(self, file: str) -> str:
        if (text := self.sources.text(file)) is None:
            raise BadRequest(f"{file}: no such file")
        return text

    def _unit(self, file: str, text: str, language: Language) -> Unit:
        is_c = language == "opencl" or (language == "openmp" and file.endswith((".c", ".h")))
        options = _build_options(self.units) if language == "opencl" else {}
        sources = replace(self.sources, defines={**options, **self.sources.defines})
        reader = Preprocessor(sources, language, not is_c)
        reader.tokens_made = self._tokens_made
        reader.read(Inclusion(file, text))
        self._tokens_made = reader.tokens_made
        if language == "openmp" and any(token.text == "__global__" for token in reader.tokens):
            is_hip = any(header.startswith("hip/") for header in reader.system_headers)
            return self._unit(file, text, "hip" if is_hip else "cuda")
        unread = reader.system_headers, reader.missing_headers
        unit = Unit(file, language, not is_c, reader.definitions, *unread)
        unit.pieces = list(cut(unit, reader.tokens))
        return unit

    def hint(self) -> str:
        """The end of a message about something unknown, where a header may be to blame."""
        absent = [header for unit in self.units for header in unit.missing_headers]
        angled = (header for unit in self.units for header in unit.system_headers)
        absent += (header for header in angled if "." in header and not headers.is_system(header))
        names = ", ".join(list(dict.fromkeys(absent))[:3])
        return f". Not found: {names}; name their folders with -I" if absent else ""

    def pieces(self) -> Iterator[Piece]:
        return (piece for unit in self.units for piece in unit.pieces)

    @cached_property
    def kernels(self) -> list[Piece]:
        """One for each name, though a header may bring it into several units."""
        found: dict[tuple[str, str, str], Piece] = {}
        # The unit that includes a kernel's file knows its macros; the file alone may not.
        for unit in sorted(self.units, key=lambda unit: -len(unit.pieces)):
            for piece in unit.pieces:
                if piece.kind == "kernel" and piece.has_body and piece.name != "main":
                    found.setdefault((piece.source.file, piece.name, piece.language), piece)
        return sorted(found.values(), key=lambda piece: (piece.source.file, piece.extent))

    def kernel(self, name: str) -> Piece:
        """Any function of plain C may be asked for, with or without OpenMP in it."""
        plain = re.sub(r"^void |[<(].*", "", name.replace("(anonymous namespace)::", "")).strip()
        functions = (p for p in self._named[last_part(plain)] if p.has_body and p.name != "main")
        for pool in (self.kernels, [p for p in functions if p.unit.language == "openmp"][:1]):
            fitting = [piece for piece in pool if f"::{piece.name}".endswith(f"::{plain}")]
            fitting = [piece for piece in fitting if piece.name == plain] or fitting
            if len(fitting) > 1:
                choices = ", ".join(f"{piece.name} ({piece.place})" for piece in fitting)
                raise BadRequest(f"{plain!r} may be {choices}; name fewer files or its namespace")
            if fitting:
                return fitting[0]
        known = suggest(plain, [kernel.name for kernel in self.kernels])
        raise BadRequest(f"the sources define no kernel {plain!r}{known}")

    def visible(self, name: str, user: Piece) -> list[Piece]:
        """What `name` may mean inside `user`: in its own unit, and what that only declares."""
        named = self._named.get(last_part(name), [])
        own = _nearest([piece for piece in named if piece.unit is user.unit], name, user)
        defined = {len(piece.parameters) for piece in own if not piece.is_prototype}
        if own and all(len(piece.parameters) in defined for piece in own):
            return own
        is_opencl = user.unit.language == "opencl"
        linked = [
            piece
            for piece in named
            if piece.unit is not user.unit
            and (piece.has_body or (own and piece.kind == "variable" and not piece.is_prototype))
            and "static" not in piece.head
            and all((piece.source.file, piece.extent) != (p.source.file, p.extent) for p in own)
            and (piece.unit.language == "opencl") == is_opencl
        ]
        linked = _nearest(linked, name, user)
        return own + [piece for piece in linked if piece.unit is linked[0].unit]


def _nearest(pieces: list[Piece], name: str, user: Piece) -> list[Piece]:
    """Those in the innermost namespace that has any; else any that a `using` might bring."""
    scope = user.name.split("::")[:-1]
    for depth in range(len(scope), -1, -1):
        full = "::".join((*scope[:depth], name))
        if found := [piece for piece in pieces if full in piece.names]:
            return found
    return [p for p in pieces if any(f"::{full}".endswith(f"::{name}") for full in p.names)]


def _build_options(hosts: list[Unit]) -> dict[str, str]:
    """From strings such as "-DTILE=16", and "-DTILE=%d" where the host has a macro TILE."""
    defines: dict[str, str] = {}
    for unit in hosts:
        numbers = {m.name: m.body[0].text for m in unit.macros if len(m.body) == 1}
        strings = (word for piece in unit.pieces for word in piece.words if word[0] == '"')
        for name, value in _BUILD_OPTION.findall(" ".join(sorted(strings))):
            value = numbers.get(name, "") if value.startswith("%") else value or "1"
            defines |= {name: numbers.get(value, value)} if value else {}
    return defines


def _language_of(file: str, text: str, is_hip: bool) -> Language:
    suffix = posixpath.splitext(file)[1].lower()
    if suffix in (".cl", ".ocl") or (suffix != ".cu" and _OPENCL.search(text)):
        return "opencl"
    if suffix in (".cu", ".cuh", ".hip") or _CUDA.search(text):
        return "hip" if is_hip else "cuda"
    return "openmp"

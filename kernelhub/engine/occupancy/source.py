"""Prepares a variant's source, and reads one kernel in it with the arguments of its launch."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from kernelhub.engine.errors import BadRequest
from kernelhub.engine.extract.flow.events import Launch
from kernelhub.engine.extract.flow.machine import Frame, Machine
from kernelhub.engine.extract.flow.memory import Cell, Held, Pointer
from kernelhub.engine.extract.reading import syntax
from kernelhub.engine.extract.reading.pieces import Piece, cut
from kernelhub.engine.extract.reading.preprocessor import Preprocessor, Sources
from kernelhub.engine.extract.reading.program import Program
from kernelhub.engine.extract.reading.tokens import Inclusion, Token, after_group, lines_of
from kernelhub.engine.mep.macros import without_macros
from kernelhub.engine.mep.model import Variant
from kernelhub.engine.mep.parse import reader_of
from kernelhub.engine.occupancy.reader import ThreadReader
from kernelhub.engine.occupancy.reading import Bound, Memory, Reading, is_from_data, sources_of

LONGEST_SOURCE = 200_000
_MOST_SECONDS = 10
_BOUNDS = {"__launch_bounds__": False, "reqd_work_group_size": True}


class Source:
    """Macros stay symbols, so one program serves all values that take the same `#if` branches."""

    def __init__(self, variant: Variant) -> None:
        if sum(map(len, variant.files.values())) > LONGEST_SOURCE:
            raise BadRequest(f"only sources of up to {LONGEST_SOURCE:,} characters are analysed")
        self._variant, self._main = variant, variant.spec.source
        self._deadline = time.thread_time() + _MOST_SECONDS
        self._tested: set[str] = set()
        self._by_values: dict[frozenset[tuple[str, str]], Program] = {}
        self._by_branches: dict[tuple[str, ...], Program] = {}

    def program(self, macros: Mapping[str, str]) -> Program:
        """Each step of an analysis starts here, so this is where its time is limited."""
        if time.thread_time() > self._deadline:
            raise BadRequest(f"the variant takes over {_MOST_SECONDS} seconds to analyse")
        if self._values(macros) not in self._by_values:
            branches = self._branches(macros)
            if branches not in self._by_branches:
                self._by_branches[branches] = self._preprocessed(macros)
            self._by_values[self._values(macros)] = self._by_branches[branches]
        return self._by_values[self._values(macros)]

    def _values(self, macros: Mapping[str, str]) -> frozenset[tuple[str, str]]:
        return frozenset(pair for pair in macros.items() if pair[0] in self._tested)

    @cached_property
    def _texts(self) -> dict[str, str]:
        spec = self._variant.spec
        names = dict.fromkeys((*spec.params, *spec.defines), "")
        return {name: without_macros(text, names) for name, text in self._variant.files.items()}

    @cached_property
    def _outlines(self) -> dict[str, str]:
        """The directives alone, with a number for each stretch of code between them."""
        outlines = {}
        for name, text in self._texts.items():
            lines = lines_of(Inclusion(name, text)) if "#" in text else ()
            directives = (
                text[line[0].start : line[-1].end] for line in lines if line[0].text == "#"
            )
            outlines[name] = "".join(f"{line}\n{n}\n" for n, line in enumerate(directives))
        return outlines

    def _branches(self, macros: Mapping[str, str]) -> tuple[str, ...]:
        language = self._variant.language
        sources = Sources(reader_of(self._outlines), [self._main], ["."], macros)
        reader = Preprocessor(sources, language, is_cpp=language != "opencl")
        reader.read(Inclusion(self._main, self._outlines[self._main]))
        # An outline has no code, so whatever macro it expands is one that it tests.
        read = {token.source for token in reader.tokens}
        self._tested |= {macro.name for source in read for _, macro in source.macro_uses}
        return tuple(token.text for token in reader.tokens if not token.is_pragma)

    def _preprocessed(self, macros: Mapping[str, str]) -> Program:
        # The calls come last, since a template's arguments may be macros too.
        calls = "".join(f"{call.kernel}();" for call in self._variant.spec.calls())
        ending = f"\n\nvoid kernelhub_caller() {{ {calls} }}\n"
        texts = self._texts | {self._main: self._texts[self._main] + ending}
        sources = Sources(reader_of(texts), [self._main], ["."], macros)
        return Program(sources, self._variant.language)


def read_kernel(
    program: Program, name: str, number: int, arguments: Sequence[Held | Memory]
) -> Reading:
    """`number` is the call's, among the variant's."""
    try:
        kernel, caller = program.kernel(name), program.units[0].pieces[-1]
    except BadRequest:
        raise BadRequest(f"no one definition of {name} could be read in the source") from None
    held = tuple(Pointer(Cell(is_array=True)) if isinstance(a, Memory) else a for a in arguments)
    reader = ThreadReader(Machine(program, {}), Launch(kernel, arguments=held))
    bindings = reader.launch.bindings
    with reader.inside(Frame(caller)):
        for statement in syntax.child(caller.node, "body").named_children[number : number + 1]:
            for call in statement.named_children:
                bindings.update(reader.bindings_for(kernel, syntax.child(call, "function"), []))
    with reader.inside(Frame(kernel, bindings)):
        for value, given, parameter in zip(held, arguments, kernel.parameters, strict=False):
            if isinstance(value, Pointer) and isinstance(given, Memory):
                value.cell.type = reader.type_of(parameter).base  # It may see floats as float4.
                size = reader.layout_of(value.cell.type)[0].at() or given.item_bytes
                reader.memories[value.cell] = replace(given, item_bytes=int(size))
    reading = reader.follow_thread()
    reading.bounds = list(_bounds(reader, kernel))
    pieces = list(program.pieces())
    reading.macros = {macro.name for piece in pieces for macro in piece.macros}
    reading.pragmas = [token.text for token in kernel.tokens if token.is_pragma]
    return reading


def _bounds(reader: ThreadReader, kernel: Piece) -> Iterator[Bound]:
    """The parser never sees attributes, so their arguments are read as an initialiser."""
    for index, token in enumerate(kernel.tokens):
        if token.text in _BOUNDS:
            inner = kernel.tokens[index + 2 : after_group(kernel.tokens, index + 1) - 1]
            head, tail = (_words(token, text) for text in ("int x [ ] = {", "} ;"))
            piece = next(cut(kernel.unit, [*head, *inner, *tail]))
            nodes = syntax.child(syntax.child(piece.node, "declarator"), "value").named_children
            is_exact = _BOUNDS[token.text]
            with reader.inside(Frame(piece, reader.launch.bindings)):
                extents = tuple(map(reader.number, nodes[: 3 if is_exact else 1]))
            if extents and not any(map(is_from_data, sources_of(extents))):
                yield Bound(token.text, token.source.place(token.start), extents, is_exact)


def _words(at: Token, text: str) -> list[Token]:
    return [at._replace(text=word) for word in text.split()]

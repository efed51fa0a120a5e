"""A translation unit cut into its definitions, so that an unreadable one spoils no other."""

import bisect
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from tree_sitter import Node

from kernelhub.engine.extract.reading import syntax
from kernelhub.engine.extract.reading.dialects import plain_words, without_attributes
from kernelhub.engine.extract.reading.macros import Macro
from kernelhub.engine.extract.reading.syntax import child, declared_name, text_of
from kernelhub.engine.extract.reading.tokens import Inclusion, Token, after_group
from kernelhub.engine.mep.application import PieceKind
from kernelhub.engine.mep.languages import Language

_TYPE_SPECIFIERS = ("struct_specifier", "class_specifier", "union_specifier", "enum_specifier")
_OPENMP_WORK = re.compile(r"#pragma omp (parallel|target|teams|simd|task|for)\b")


@dataclass(eq=False)
class Unit:
    file: str
    language: Language
    is_cpp: bool
    macros: list[Macro]
    system_headers: list[str]
    missing_headers: list[str]
    pieces: list["Piece"] = field(default_factory=list)


@dataclass(eq=False)
class Piece:
    unit: Unit
    tokens: list[Token]
    scope: tuple[str, ...]  # the namespaces around it; an unnamed one is ""
    has_body: bool  # it defines a function

    @property
    def source(self) -> Inclusion:
        return self.tokens[0].source

    @cached_property
    def extent(self) -> tuple[int, int]:
        return self.tokens[0].start, max(t.end for t in self.tokens if t.source is self.source)

    @property
    def text(self) -> str:
        return self.source.text[slice(*self.extent)]

    @property
    def place(self) -> str:
        return self.source.place(self.extent[0])

    @cached_property
    def words(self) -> set[str]:
        return {token.text for token in self.tokens}

    @cached_property
    def head(self) -> set[str]:
        """The words before its body or initialiser."""
        texts = [token.text for token in self.tokens]
        return set(texts[: texts.index("{")] if "{" in self.words else texts)

    @cached_property
    def _parsed(self) -> tuple[Node, list[int], list[Token]]:
        words = plain_words(self.tokens, self.unit.language, self.has_body)
        offsets, length = [], 0
        for word in words:
            offsets.append(length)
            length += len(word.text) + 1
        return syntax.parse(" ".join(word.text for word in words)), offsets, words

    @cached_property
    def node(self) -> Node:
        """The definition itself, inside any `template <…>` or `extern "C"`."""
        node = self._parsed[0]
        while node.named_children and node.type in (
            *("translation_unit", "template_declaration", "linkage_specification"),
        ):
            node = node.named_children[-1]
        return node

    @property
    def template_parameters(self) -> list[Node]:
        return child(self.node.parent, "parameters").named_children if self.node.parent else []

    @property
    def parameters(self) -> list[Node]:
        listed = syntax.parameter_list(self.node.child_by_field_name("declarator"))
        nodes = listed.named_children if listed else []
        return [node for node in nodes if text_of(node) != "void"]

    def tokens_of(self, node: Node) -> list[Token]:
        _, offsets, words = self._parsed
        first, end = (bisect.bisect_left(offsets, at) for at in (node.start_byte, node.end_byte))
        return words[first:end]

    def place_of(self, node: Node) -> str:
        tokens = self.tokens_of(node)
        return tokens[0].source.place(tokens[0].start) if tokens else self.place

    @cached_property
    def kind(self) -> PieceKind:
        node = self.node
        if self.has_body or syntax.parameter_list(node.child_by_field_name("declarator")):
            return "kernel" if self._is_kernel else "function"
        if node.type == "declaration":
            return "variable"
        is_type = node.type in ("type_definition", "alias_declaration", *_TYPE_SPECIFIERS)
        return "type" if is_type else "other"

    @property
    def _is_kernel(self) -> bool:
        if self.unit.language == "opencl":
            return not self.head.isdisjoint(("__kernel", "kernel"))
        return "__global__" in self.head or any(map(_OPENMP_WORK.match, self.words))

    @property
    def language(self) -> Language:
        """Of a kernel. Host code in a CUDA file may be OpenMP."""
        is_host = self.unit.language != "opencl" and "__global__" not in self.head
        return "openmp" if is_host else self.unit.language

    @property
    def is_prototype(self) -> bool:
        if self.kind in ("function", "kernel"):
            return not self.has_body
        return self.kind == "variable" and "extern" in self.head and "=" not in self.words

    @cached_property
    def names(self) -> list[str]:
        """Those that it declares, in full."""
        node = self.node
        names = [declared_name(each) for each in node.children_by_field_name("declarator")]
        for named in (node, child(node, "type")):
            is_defined = named is node or named.child_by_field_name("body")
            if is_defined and named.type != "using_declaration":
                names.append(syntax.qualified_name(child(named, "name")))
            if named.type == "enum_specifier":
                names += (text_of(child(e, "name")) for e in child(named, "body").named_children)
        return ["::".join(filter(None, (*self.scope, name))) for name in names if name]

    @property
    def name(self) -> str:
        return self.names[0] if self.names else " ".join(token.text for token in self.tokens)

    @property
    def macros(self) -> list[Macro]:
        """Those that it expands or tests, directly or not."""
        start, end = self.extent
        return list(dict.fromkeys(m for at, m in self.source.macro_uses if start <= at < end))


def keys_of(pieces: Iterable[Piece]) -> dict[Piece, str]:
    """Names that outlast an edit of the source, with overloads numbered in order."""
    seen: Counter[str] = Counter()
    keys = {}
    for piece in pieces:
        key = piece.name + (";" if piece.is_prototype else "")
        seen[key] += 1
        keys[piece] = key if seen[key] == 1 else f"{key} #{seen[key]}"
    return keys


def cut(unit: Unit, tokens: list[Token]) -> Iterator[Piece]:
    scopes: list[tuple[str, ...]] = []
    index = 0
    while index < len(tokens):
        end, head = _head_at(tokens, index)
        opens = end < len(tokens) and tokens[end].text == "{"
        if tokens[index].text == "}":
            scopes, end = scopes[:-1], index
        elif opens and "namespace" in head[:2]:
            scopes.append(
                tuple(w for w in head[head.index("namespace") + 1 :] if w != "::") or ("",)
            )
        elif opens and len(head) == 2 and head[0] == "extern":
            scopes.append(())
        elif head:
            has_body = opens and _is_function_head(head)
            if has_body:
                end = after_group(tokens, end) - 1
            while not has_body and end < len(tokens) and tokens[end].text == "{":
                end = _head_at(tokens, after_group(tokens, end))[0]
            yield Piece(unit, tokens[index : end + 1], sum(scopes, ()), has_body)
        index = end + 1


def _head_at(tokens: list[Token], start: int) -> tuple[int, list[str]]:
    """Where the next brace or semicolon outside brackets is, and the words up to there."""
    if start < len(tokens) and tokens[start].is_pragma:
        return start, [tokens[start].text]
    end = start
    while end < len(tokens) and tokens[end].text not in ("{", "}", ";"):
        end = after_group(tokens, end) if tokens[end].text in ("(", "[") else end + 1
    return end, [token.text for token in without_attributes(tokens[start:end])]


def _is_function_head(head: list[str]) -> bool:
    depth = 0
    for word in head:
        if word == "operator":
            return True
        depth += word.count("<") - word.count(">")
        if depth <= 0 and word in ("(", "=", "typedef"):
            return word == "(" and head[-1] != "="
    return False

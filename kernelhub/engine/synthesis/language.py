"""Spectra and codelets, and the questions that are asked of their syntax."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal, TypeGuard

from kernelhub.engine.errors import FormatError
from kernelhub.engine.mep.model import Place
from kernelhub.engine.synthesis.expressions import TYPES

Kind = Literal["autonomous", "cooperative", "compound"]
DATA_TYPES = TYPES[1:]


def error(file: str, node: ast.AST, cause: str) -> FormatError:
    return Place(file, f"line {getattr(node, 'lineno', 1)}").error(cause)


def is_call_of(node: ast.AST, *names: str) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) in names


def parameter_names(node: ast.FunctionDef | ast.Lambda, file: str) -> list[str]:
    given = node.args
    names = [arg.arg for arg in given.args]
    if given.posonlyargs or given.kwonlyargs or given.vararg or given.kwarg or given.defaults:
        raise error(file, node, "parameters are plain names, with no default, * or /")
    if len(set(names)) < len(names):
        raise error(file, node, "two parameters have one name")
    return names


@lru_cache(maxsize=4096)
def names_set_in(node: ast.AST) -> frozenset[str]:
    names = (part for part in ast.walk(node) if isinstance(part, ast.Name))
    return frozenset(name.id for name in names if isinstance(name.ctx, ast.Store))


@dataclass
class Parameter:
    name: str
    type: str
    shape: tuple[ast.expr, ...] = ()  # none for a scalar
    role: Literal["in", "out", "inout"] = "in"
    keys: dict[str, Any] = field(default_factory=dict)  # more of the MEP's, such as `fill`


@dataclass(eq=False)
class Spectrum:
    """Codelets with one meaning, which the first, the serial one, defines."""

    name: str
    parameters: list[Parameter]
    returns: str | None
    description: str
    sizes: list[dict[str, int]] = field(default_factory=list)  # to plan for and time at
    codelets: list["Codelet"] = field(default_factory=list)

    @property
    def serial(self) -> "Codelet":
        return self.codelets[0]

    @cached_property
    def size_names(self) -> list[str]:
        extents = (extent for parameter in self.parameters for extent in parameter.shape)
        return list(dict.fromkeys(e.id for e in extents if isinstance(e, ast.Name)))

    @cached_property
    def outputs(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.role != "in"]

    @cached_property
    def float_type(self) -> str:
        """What a number such as 0.5 is in its codelets."""
        is_double = "float64" in (self.returns, *(p.type for p in self.parameters))
        return "float64" if is_double else "float32"


@dataclass(eq=False)
class Codelet:
    name: str
    kind: Kind
    spectrum: Spectrum
    node: ast.FunctionDef
    file: str
    spectra: Mapping[str, Spectrum]  # those that it can call

    def __str__(self) -> str:
        return f"{self.spectrum.name}.{self.name}"

    @cached_property
    def names(self) -> set[str]:
        return {node.id for node in self.nodes if isinstance(node, ast.Name)}

    def callee(self, node: ast.AST) -> Spectrum | None:
        """The spectrum that a node calls, or that it maps."""
        if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name):
            return None
        if is_call_of(node, "map") and node.args and isinstance(node.args[0], ast.Name):
            return self.spectra.get(node.args[0].id)
        found = self.spectra.get(node.func.id)
        is_arithmetic = node.func.id in ("min", "max") and len(node.args) == 2
        return None if is_arithmetic else found

    def calls_in(self, node: ast.AST) -> bool:
        return any(map(self.callee, ast.walk(node)))

    @cached_property
    def can_distribute(self) -> bool:
        return any(is_call_of(node, "map") and self.calls_in(node) for node in self.nodes)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for statement in self.node.body for node in ast.walk(statement)]

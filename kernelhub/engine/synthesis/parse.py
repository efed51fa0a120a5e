"""Reads spectra and codelets from a subset of Python's syntax. Nothing is executed."""

import ast
import re
from typing import Any, cast

from kernelhub.engine.errors import suggest
from kernelhub.engine.mep.model import Place
from kernelhub.engine.synthesis.language import (
    DATA_TYPES,
    Codelet,
    Kind,
    Parameter,
    Spectrum,
    error,
    parameter_names,
)
from kernelhub.engine.synthesis.options import MOST_CHARACTERS

KINDS = ("autonomous", "cooperative", "compound")
MOST_CODELETS, DEEPEST_SYNTAX = 100, 40


def read_codelets(text: str, file: str, spectra: dict[str, Spectrum]) -> list[Codelet]:
    """Adds to `spectra`, where a new spectrum hides an earlier one of its name."""
    functions = _functions_in(text, file)
    marks = [_marks(function, file) for function in functions]
    own: dict[str, Spectrum] = {}
    for function, mark in zip(functions, marks, strict=True):
        if mark[0][0] == "spectrum":
            if function.name in own:
                raise error(file, function, f"the spectrum {function.name!r} is defined twice")
            spectrum = own[function.name] = _spectrum(function, mark[1:], file)
            spectrum.codelets.append(
                Codelet("serial", "autonomous", spectrum, function, file, spectra)
            )
    spectra.update(own)
    return [
        own[function.name].serial
        if mark[0][0] == "spectrum"
        else _codelet(function, mark, file, spectra)
        for function, mark in zip(functions, marks, strict=True)
    ]


def _functions_in(text: str, file: str) -> list[ast.FunctionDef]:
    if len(text) > MOST_CHARACTERS:
        raise Place(file).error(f"has more than {MOST_CHARACTERS:,} characters")
    try:
        module = ast.parse(text.removeprefix("\ufeff"))
    except SyntaxError as fault:
        raise Place(file, f"line {fault.lineno or 1}").error(fault.msg) from None
    except (ValueError, RecursionError, MemoryError):
        raise Place(file).error("is nested too deeply, or is not text") from None
    layer: list[ast.AST] = [module]
    for _ in range(DEEPEST_SYNTAX):
        layer = [child for node in layer for child in ast.iter_child_nodes(node)]
    if deep := [node for node in layer if hasattr(node, "lineno")]:
        raise error(file, deep[0], f"is nested more than {DEEPEST_SYNTAX} deep; name its parts")
    functions = []
    for node in module.body[ast.get_docstring(module) is not None :]:
        if not isinstance(node, ast.FunctionDef):
            raise error(file, node, "a file holds only spectra and codelets, and needs no import")
        functions.append(node)
        for inner in ast.walk(node):
            name = next((getattr(inner, k) for k in ("id", "arg", "name") if hasattr(inner, k)), "")
            if name and not re.fullmatch(r"\w{1,40}", name, re.ASCII):
                raise error(file, inner, "a name has up to 40 English letters, digits and _")
            if isinstance(number := getattr(inner, "value", None), int) and number >= 2**63:
                raise error(file, inner, "a constant is a number that fits in 64 bits")
    if not 0 < len(functions) <= MOST_CODELETS:
        raise Place(file).error(f"must hold from 1 to {MOST_CODELETS} spectra and codelets")
    return functions


def _marks(function: ast.FunctionDef, file: str) -> list[tuple[str, ast.expr]]:
    """Its decorators by name, with the one that says what it is first."""
    marks = []
    for node in function.decorator_list:
        name = ast.unparse(node.func if isinstance(node, ast.Call) else node)
        if name not in (known := ("spectrum", *KINDS, "sizes", "argument")):
            raise error(file, node, f"unknown decorator @{name[:40]}{suggest(name, known)}")
        marks.append((name, node))
    marks.sort(key=lambda mark: mark[0] in ("sizes", "argument"))
    if sum(name in ("spectrum", *KINDS) for name, _ in marks) != 1:
        cause = "needs one of @spectrum, @autonomous(…), @cooperative(…) and @compound(…)"
        raise error(file, function, f"{function.name} {cause}")
    if marks[0][0] == "spectrum" and isinstance(marks[0][1], ast.Call):
        raise error(file, marks[0][1], "@spectrum takes no brackets; state sizes with @sizes(…)")
    return marks


def _codelet(
    node: ast.FunctionDef, marks: list[tuple[str, ast.expr]], file: str, spectra: dict
) -> Codelet:
    kind, mark = marks[0]
    if len(marks) > 1:
        raise error(file, marks[1][1], f"@{marks[1][0]} belongs on the spectrum")
    if not isinstance(mark, ast.Call) or len(mark.args) != 1 or mark.keywords:
        raise error(file, mark, f"name the spectrum, as in @{kind}(sum)")
    if (name := ast.unparse(mark.args[0])) not in spectra:
        raise error(file, mark, f"unknown spectrum {name[:40]!r}{suggest(name, spectra)}")
    spectrum: Spectrum = spectra[name]
    wanted = [parameter.name for parameter in spectrum.parameters]
    if parameter_names(node, file) != wanted:
        raise error(file, node, f"a codelet of {name} takes ({', '.join(wanted)})")
    if any(other.name == node.name for other in spectrum.codelets):
        raise error(file, node, f"{name} already has a codelet called {node.name!r}")
    spectrum.codelets.append(Codelet(node.name, cast(Kind, kind), spectrum, node, file, spectra))
    return spectrum.codelets[-1]


def _spectrum(node: ast.FunctionDef, marks: list[tuple[str, ast.expr]], file: str) -> Spectrum:
    parameter_names(node, file)
    parameters = [_parameter(arg, file) for arg in node.args.args]
    returns = ast.unparse(node.returns) if node.returns else "None"
    if returns not in (*DATA_TYPES, "None"):
        cause = f"a spectrum returns one of {', '.join(DATA_TYPES)}; give arrays as out[…]"
        raise error(file, node, cause)
    if returns == "None" and all(parameter.role == "in" for parameter in parameters):
        cause = "has no result: add a type after ->, or an out[…] or inout[…] array"
        raise error(file, node, f"{node.name} {cause}")
    description = " ".join((ast.get_docstring(node) or "").split())
    spectrum = Spectrum(node.name, parameters, None if returns == "None" else returns, description)
    if both := set(spectrum.size_names) & {parameter.name for parameter in parameters}:
        raise error(file, node, f"{min(both)!r} is a size, so it needs no parameter")
    for name, mark in marks:
        (_add_sizes if name == "sizes" else _add_keys)(spectrum, mark, file)
    if not spectrum.sizes:
        is_flat = len(spectrum.size_names) == 1 and all(len(p.shape) < 2 for p in parameters)
        spectrum.sizes.append(dict.fromkeys(spectrum.size_names, 2**20 if is_flat else 256))
    return spectrum


def _parameter(arg: ast.arg, file: str) -> Parameter:
    node, role, shape = arg.annotation, "in", []
    if isinstance(node, ast.Subscript) and ast.unparse(node.value) in ("out", "inout"):
        role = ast.unparse(node.value)
        node = node.slice
    if isinstance(node, ast.Subscript):
        shape = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        node = node.value
    if not node or (role != "in" and not shape):
        raise error(file, arg, f"{arg.arg} needs a type, such as float32[n] or out[int32[m, n]]")
    if (name := ast.unparse(node)) not in DATA_TYPES:
        raise error(file, arg, f"unknown type {name[:40]!r}{suggest(name, DATA_TYPES)}")
    return Parameter(arg.arg, name, tuple(shape), cast(Any, role))


def _literals(mark: ast.expr, positional: int, example: str, file: str) -> dict[str, Any]:
    try:
        if not isinstance(mark, ast.Call) or len(mark.args) != positional:
            raise ValueError
        return {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in mark.keywords}
    except (ValueError, TypeError):
        raise error(file, mark, f"expected plain values, as in {example}") from None


def _add_sizes(spectrum: Spectrum, mark: ast.expr, file: str) -> None:
    sizes = _literals(mark, 0, "@sizes(n=1_000_000)", file)
    if sizes.keys() != set(spectrum.size_names):
        raise error(file, mark, f"@sizes must state exactly: {', '.join(spectrum.size_names)}")
    if not all(type(size) is int and 1 <= size <= 2**30 for size in sizes.values()):
        raise error(file, mark, "a size is a whole number from 1 to 2**30, written out")
    spectrum.sizes.append({name: sizes[name] for name in spectrum.size_names})


def _add_keys(spectrum: Spectrum, mark: ast.expr, file: str) -> None:
    keys = _literals(mark, 1, '@argument(x, fill={"uniform": [1, 2]})', file)
    name = ast.unparse(cast(ast.Call, mark).args[0]).strip("'")
    found = {parameter.name: parameter for parameter in spectrum.parameters}
    if name not in found:
        raise error(file, mark, f"unknown parameter {name[:40]!r}{suggest(name, found)}")
    allowed = ("fill", "tolerance", "max_mismatch") if found[name].shape else ("value",)
    if stranger := next((key for key in keys if key not in allowed), None):
        raise error(file, mark, f"unknown key {stranger!r}{suggest(stranger, allowed)}")
    found[name].keys |= keys

"""Which parameters shape a variant's launches: its blocks, or its OpenMP clauses."""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from kernelhub.engine.extract.reading import syntax
from kernelhub.engine.extract.reading.pieces import Piece
from kernelhub.engine.mep.expressions import Value, evaluate_number, names_in
from kernelhub.engine.mep.macros import macros_of
from kernelhub.engine.mep.model import Sizes, Variant
from kernelhub.engine.mep.plan import Params
from kernelhub.engine.mep.spec import MepSpec, Scalar
from kernelhub.engine.occupancy.source import Source

TEAMS, THREADS, AXES = "num_teams", "thread_limit", ("block x", "block y", "block z")
_CLAUSES = {
    "num_teams": TEAMS,
    "omp_set_num_teams": TEAMS,
    "thread_limit": THREADS,
    "omp_set_teams_thread_limit": THREADS,
    "num_threads": "num_threads",
    "omp_set_num_threads": "num_threads",
}
_MARK = "kernelhub_macro_"
_MARKED = re.compile(rf"\( \d+ \+ 0 \* {_MARK}(\w+) \)")
_CAST = re.compile(r"\( (?:(?:unsigned|int|long|size_t) )+\)")
_MOST_STEPS, _LONGEST = 4, 500


@dataclass(frozen=True)
class Knobs:
    """By role, an expression over sizes and parameters for each launch or clause."""

    roles: Mapping[str, list[Value]]
    params: list[str]

    def logs(self, sizes: Sizes, params: Params) -> dict[str, float]:
        """Base 2, and a mean where a role has several. One that cannot be evaluated is left out."""
        found = defaultdict(list)
        for role, expressions in self.roles.items():
            for expression in expressions:
                with suppress(ValueError):
                    found[role].append(math.log2(evaluate_number(expression, {**sizes, **params})))
        return {role: statistics.fmean(logs) for role, logs in found.items() if logs}

    def __str__(self) -> str:
        feeding = {
            role: [p for p in self.params if any(p in names_in(e) for e in expressions)]
            for role, expressions in self.roles.items()
        }
        return "; ".join(f"{role} from {', '.join(p)}" for role, p in feeding.items() if p)


def knobs_of(spec: MepSpec, variant: Variant, sizes: Sizes) -> Knobs:
    """Raises BadRequest where an OpenMP source cannot be read."""
    free = [name for name, values in variant.spec.params.items() if len(set(values)) > 1]
    roles: dict[str, list[Value]] = defaultdict(list)
    if variant.language == "openmp":
        for role, expression in _clauses(spec, variant, sizes):
            roles[role].append(expression)
    else:
        for launch in variant.spec.calls():
            if any(names_in(extent) & {*free} for extent in launch.block):
                for axis, extent in zip(AXES, [*launch.block, 1, 1], strict=False):
                    roles[axis].append(extent)
    used = {name for listed in roles.values() for one in listed for name in names_in(one)}
    return Knobs(dict(roles), [name for name in free if name in used])


def _clauses(spec: MepSpec, variant: Variant, sizes: Sizes) -> Iterator[tuple[str, str]]:
    """Each macro keeps its value, for `#if`, and carries its name through the preprocessor."""
    params = variant.spec.default_params
    macros = macros_of(variant, {**sizes, **params}, params)
    marked = {n: f"({v} + 0 * {_MARK}{n})" if v.isdecimal() else v for n, v in macros.items()}
    program = Source(variant).program(marked)
    arguments: dict[Piece, dict[str, Value]] = {}
    for launch in variant.spec.calls():
        kernel = program.kernel(str(launch.kernel))
        names = (syntax.declared_name(syntax.child(p, "declarator")) for p in kernel.parameters)
        given = (spec.args.get(arg) if isinstance(arg, str) else arg for arg in launch.args)
        arguments[kernel] = {
            name: one.value
            for name, one in zip(names, given, strict=False)
            if isinstance(one, Scalar) and isinstance(one.value, Value)
        }
    for piece in program.pieces():
        text = " ".join(token.text for token in piece.tokens)
        for found in re.finditer(rf"\b({'|'.join(_CLAUSES)}) ?\(", text):
            # Of num_teams(lower : upper), the upper bound.
            clause = _enclosed(text[found.end() : found.end() + _LONGEST]).rpartition(":")[2]
            expression = _translated(clause, text, arguments.get(piece, {}), variant)
            with suppress(ValueError):
                evaluate_number(expression, {**sizes, **params})
                yield _CLAUSES[found[1]], expression


def _enclosed(text: str) -> str:
    depth = 1
    for index, character in enumerate(text):
        if not (depth := depth + (character == "(") - (character == ")")):
            return text[:index]
    return ""


def _translated(clause: str, code: str, arguments: Mapping[str, Value], variant: Variant) -> str:
    """C as an MEP's expression. A variable that is assigned once stands for its value."""

    def assigned(word: re.Match[str]) -> str:
        pattern = rf"\b{word[0]} ([-+*/%&|^]|<<|>>)?= ([^;,]{{1,{_LONGEST}}})"
        writes = re.findall(pattern, code)
        return f"( {writes[0][1].strip()} )" if len(writes) == 1 and not writes[0][0] else word[0]

    def stated(word: re.Match[str]) -> str:
        if word[0].startswith(_MARK):
            name = word[0].removeprefix(_MARK)
            return f"({variant.spec.defines.get(name, name)})"
        return f"({arguments[word[0]]})" if word[0] in arguments else word[0]

    for _ in range(_MOST_STEPS):
        clause = re.sub(r"\b[A-Za-z_]\w*", assigned, clause[:_LONGEST])
    clause = _MARKED.sub(rf"{_MARK}\1", _CAST.sub("", clause)).replace("/", "//")
    return re.sub(r"\b[A-Za-z_]\w*", stated, clause).strip()

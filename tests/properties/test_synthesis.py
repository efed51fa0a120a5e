"""The codelet language and hierarchies."""

import ast
import tomllib

import tomlkit
from hypothesis import assume
from hypothesis import strategies as st

from kernelhub.engine.synthesis.hierarchy import packaged_text, read_hierarchy
from kernelhub.engine.synthesis.meps import mep_of
from kernelhub.engine.synthesis.spectra import library_files, read_spectrum
from tests.properties.examples import damaged_keys, damaged_text, for_all, read_or_refused
from tests.synthesis.checking import synthesiser_of

FILES = list(library_files().values())
HIERARCHIES = {"openmp": packaged_text("cpu.toml"), "cuda": packaged_text("gpu.toml")}
ODD_EXPRESSIONS = [
    *("0", "-1", "0.5", "1e999", "2 ** 62", "1 // 0", "n % 0", "1 << 99", "None", "'a'", "True"),
    *("()", "[]", "x[:]", "x[::0]", "x[n:0]", "x.T", "x[()]", "lambda: 0", "range()", "map()"),
    *("len(1)", "empty(float32, 0)", "sequence(0, n, 0)", "partition(x)", "min()", "sum(*x)"),
    *("lanes", "lane", "workers", "int32(1e30)", "sqrt(-1)", "float32", "sum", "1j", "..."),
]


@st.composite
def changed_codelets(draw):
    """A library file that is still Python, with one expression replaced."""
    module = ast.parse(draw(st.sampled_from(FILES)))
    rng = draw(st.randoms(use_true_random=True))
    nodes = [node for node in ast.walk(module) if isinstance(node, ast.expr)]
    old = rng.choice(nodes)
    new = rng.choice([ast.unparse(rng.choice(nodes)), rng.choice(ODD_EXPRESSIONS)])

    class Replacing(ast.NodeTransformer):
        def visit(self, node):
            return ast.Name(f"({new})") if node is old else self.generic_visit(node)

    return ast.unparse(Replacing().visit(module))


@for_all(15, 400, text=changed_codelets() | damaged_text(FILES))
def test_damaged_codelets_are_refused_or_make_an_mep(text):
    with read_or_refused():
        assert mep_of(read_spectrum(codelets=text)).spec.outputs


@for_all(
    2,
    15,
    text=st.sampled_from(FILES),
    indent=st.sampled_from(["\t", " ", "    "]),
    ending=st.sampled_from(["\r\n", "\n\n", "  # so\n"]),
    start=st.sampled_from(["", "\ufeff", "# Mine\n"]),
)
def test_the_layout_of_codelets_changes_no_code(text, indent, ending, start):
    plain = ast.unparse(ast.parse(text))
    respelt = start + plain.replace("    ", indent).replace("\n", ending)
    first, second = (mep_of(read_spectrum(codelets=each)) for each in (text, respelt))
    assert first.original.source == second.original.source


@for_all(
    40,
    1000,
    text=damaged_text([*HIERARCHIES.values()]),
    language=st.sampled_from(["cuda", "opencl", "openmp"]),
)
def test_a_damaged_hierarchy_is_read_or_refused(text, language):
    with read_or_refused():
        levels = read_hierarchy(text, "h.toml", language, {}).levels
        assert all(count >= 1 for level in levels for count in level.counts)


@st.composite
def changed_hierarchies(draw):
    language = draw(st.sampled_from([*HIERARCHIES]))
    values = [1, 2, 3, 1024, 2**20, "simd", "join", "shuffle", "stack", "shared", "N", "int"]
    keys = draw(damaged_keys([tomllib.loads(HIERARCHIES[language])], values))
    assume(isinstance(keys, dict) and "None" not in repr(keys))
    return language, tomlkit.dumps(keys)


@for_all(4, 50, case=changed_hierarchies())
def test_any_hierarchy_that_is_read_can_be_planned_for(case):
    with read_or_refused():
        synthesiser = synthesiser_of(case[0], spectrum="sum", hierarchy=case[1], plans=1)
        assert synthesiser.plans(None, synthesiser.sizes[0])

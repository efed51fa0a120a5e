"""Profilers' files, kernels' names in them, and lists of GEMM shapes."""

import math

import pytest
from hypothesis import strategies as st

from kernelhub.engine.formats import ncu
from kernelhub.engine.formats.hotspots import read_hotspots
from kernelhub.engine.formats.kernel_names import function_of
from kernelhub.engine.formats.ncu_launch import lines_by_launch
from kernelhub.engine.formats.table import lines_of, number
from kernelhub.engine.streamk.shapes import Shape, read_shapes
from tests.formats.samples import NCU_RAW, NSYS, ROCPROF, SCAN, as_csv, ncu_details
from tests.properties.examples import damaged_text, for_all, read_or_refused

SEPARATORS = st.sampled_from(",;\t|")
CASES = st.sampled_from([str, str.upper, str.lower])
NAMES = st.from_regex(r"[a-k][a-k_0-9]{0,11}", fullmatch=True)
TYPES = st.recursive(
    st.sampled_from(["float", "(int)4", "const int *", "(1 > 2)", "void (*)(int)"]),
    lambda inner: st.lists(inner, min_size=1, max_size=2).map(lambda t: f"ns::V<{', '.join(t)}>"),
    max_leaves=4,
)
SIZE = st.integers(1, 10**15)
SHAPES = st.lists(
    st.builds(Shape, SIZE, SIZE, SIZE, st.booleans(), st.booleans()), min_size=1, max_size=4
)


@for_all(
    30, 500, cents=st.integers(-(10**14), 10**14), marks=st.sampled_from([",.", ".,", " ,", "'."])
)
def test_a_number_reads_alike_in_any_locale(cents, marks):
    cell = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert number(cell, marks[1]) == cents / 100


@for_all(30, 600, scopes=st.lists(NAMES, min_size=1, max_size=3), types=st.lists(TYPES, max_size=3))
def test_a_kernels_function_is_found_in_any_of_its_names(scopes, types):
    function, listed = "::".join(scopes), ", ".join(types)
    mangled = "".join(f"{len(scope)}{scope}" for scope in scopes)
    assert function_of(f"void {function}<{listed}>({listed})") == function
    assert function_of(f"{function}({listed}) [clone .kd]") == function
    assert function_of(f"_ZN{mangled}EvPf.kd") == function


@for_all(
    25,
    500,
    totals=st.dictionaries(
        NAMES.map("{}<int, 4>(float *)".format), st.integers(1, 10**12), min_size=1
    ),
    header=st.sampled_from(
        [["Name", "Instances", "Total Time (ns)"], ["Name", "Calls", "TotalDurationNs"]]
    ),
    order=st.permutations(range(3)),
    separator=SEPARATORS,
    case=CASES,
    above=st.sampled_from(["", "\ufeff", "Processing [report.sqlite]...\n\n"]),
)
def test_a_summary_gives_each_kernels_share_however_it_is_saved(
    totals, header, order, separator, case, above
):
    rows = [list(map(case, header)), *([name, 3, total] for name, total in totals.items())]
    text = above + as_csv([[row[at] for at in order] for row in rows], separator)
    found = {k.full_name: k.share for k in read_hotspots(text.encode(), "p.csv").kernels}
    assert found == pytest.approx({name: t / sum(totals.values()) for name, t in totals.items()})


@for_all(
    10, 200, launches=st.lists(st.tuples(NAMES, st.integers(1, 10**10)), min_size=1, max_size=4)
)
def test_each_profiled_launch_has_its_own_time(launches):
    found = ncu.find_launches(lines_of(ncu_details(*launches).encode(), "p.csv"), "p.csv")
    assert [(each.kernel, round(each.time_ms * 1e6)) for each in found] == launches


@for_all(
    100,
    2000,
    text=damaged_text(
        [NSYS, ROCPROF, NCU_RAW, ncu_details((SCAN, 1200))],
        ["1e308", "1e-320", "second", "Tbyte/s"],
    ),
)
def test_a_damaged_profile_is_read_or_refused(text):
    with read_or_refused():
        kernels = read_hotspots(text.encode(), "p.csv").kernels
        assert all(0 <= kernel.share <= 1 and kernel.time_ms < math.inf for kernel in kernels)
    with read_or_refused():
        launches = ncu.find_launches(lines_of(text.encode(), "p.csv"), "p.csv")
        assert all(lines_by_launch(launches))


@for_all(
    40,
    800,
    shapes=SHAPES,
    form=st.sampled_from(
        ["{}x{}x{} {}", "{} × {} × {} {}", "({}, {}, {}, {})", "M={} N={} K={} {}"]
    ),
    between=st.sampled_from(["\n", "\r\n\r\n", "; ", " # next\n"]),
    case=CASES,
)
def test_typed_shapes_read_alike_in_any_spelling(shapes, form, between, case):
    text = between.join(form.format(*shape[:3], shape.layout) for shape in shapes)
    assert read_shapes(case(text)) == list(dict.fromkeys(shapes))
    assert [Shape.named(str(shape)) for shape in shapes] == shapes


@for_all(30, 600, shapes=SHAPES, order=st.permutations(range(6)), separator=SEPARATORS, case=CASES)
def test_a_table_of_shapes_reads_alike_in_any_order(shapes, order, separator, case):
    rows = [["Layer", "M", "N", "K", "TransA", "TransB"], *(["fc", *shape] for shape in shapes)]
    text = as_csv([[row[at] for at in order] for row in rows], separator)
    assert read_shapes(case(text)) == list(dict.fromkeys(shapes))


@for_all(
    80, 3000, text=damaged_text(["8x16x32 NT; M=1 N=2 K=3\n", "M,N,K,layout\n8,16,32,NT\n1,2,3,\n"])
)
def test_damaged_shapes_are_read_or_refused(text):
    with read_or_refused():
        assert all(min(shape[:3]) >= 1 for shape in read_shapes(text))

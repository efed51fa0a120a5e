import pytest

from tests.mep.samples import mep_with, plan_of


def program_of(source, **files):
    changes = {"original.params": {"B": [64, 8]}}
    return plan_of(mep_with(changes, {"original.cl": source, **files})).program


def test_parameters_and_defines_become_macros():
    changes = {
        "original.params": {"B": [64, 8], "T": ["float4"], "UNROLL": [True, False]},
        "original.defines": {"TILES": "ceil_div(n, B)", "EVEN": "n % 2 == 1"},
    }
    macros = plan_of(mep_with(changes), {"B": "8"}).program.macros
    assert macros == {"B": "8", "T": "float4", "UNROLL": "1", "TILES": "125", "EVEN": "0"}


@pytest.mark.parametrize(
    "definition",
    [
        "#define B 16",
        "  #  define\tB 16",
        "#undef B",
        "#define B (8 + \\\n  8)",
        "#define B 16 /* two\nlines */",
        "#define B 16 // for tiles/*.cl",
        '#define B "/*"',
    ],
)
def test_the_sources_own_definition_gives_way_and_lines_keep_their_numbers(definition):
    text = program_of(f"{definition}\nint a[B]; /* kept */\n").files["original.cl"]
    assert text == "\n" * (definition.count("\n") + 1) + "int a[B]; /* kept */\n"


def test_other_macros_stay():
    source = "#define BX 16\n#define C B\n"
    assert program_of(source).files["original.cl"] == source


def test_a_headers_definition_gives_way_too():
    program = program_of('#include "tile.h"\n', **{"tile.h": "#define B 16\n"})
    assert program.files["tile.h"] == "\n"


def test_sizes_share_a_build_unless_a_define_uses_them():
    plain, sized = mep_with(), mep_with({"original.defines": {"N": "n"}})
    assert plan_of(plain, n=5).program == plan_of(plain).program
    assert plan_of(sized, n=5).program != plan_of(sized).program


def test_a_definition_inside_a_comment_is_left_alone():
    source = "/* was\n#define B 2 */\nint x = B;\n"
    assert program_of(source).files["original.cl"] == source

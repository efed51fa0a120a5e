"""The extractor's preprocessor and splitter, and the other readers of C, against gcc."""

import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import assume
from hypothesis import strategies as st

from kernelhub.engine.extract import extraction
from kernelhub.engine.extract.reading.preprocessor import Preprocessor, Sources
from kernelhub.engine.extract.reading.tokens import Inclusion, lines_of
from kernelhub.engine.mep.macros import without_macros
from kernelhub.engine.runners.child.c_parameters import typedef_of
from tests.extract.sources import program
from tests.extract.test_lifting import APPLICATION
from tests.properties.examples import damaged_text, for_all, read_or_refused

FIXTURES = Path(__file__).parents[2] / "fixtures" / "applications"
APPLICATIONS = [path.read_text() for path in sorted(FIXTURES.rglob("*.c*"))]


def gcc(text, *options):
    command = ["gcc", "-xc", "-w", *options, "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True)


def words_by_gcc(text, *options):
    done = gcc(text, "-E", "-P", *options)
    assume(not done.returncode)
    return [token.text for line in lines_of(Inclusion("", done.stdout)) for token in line]


def words_by_us(text):
    reader = Preprocessor(Sources({}.get, []), "openmp", is_cpp=False)
    reader.read(Inclusion("app.c", text))
    return [token.text for token in reader.tokens]


def phrases(words, forms):
    def longer(inner):
        return st.builds(str.format, st.sampled_from(forms), inner, inner, inner)

    return st.recursive(st.sampled_from(words), longer, max_leaves=8)


OPERATORS = "+ - * / % < <= > >= == != & | ^ && ||".split()  # noqa: SIM905
CONDITIONS = phrases(
    ["0", "1", "7", "-3", "010", "0xfL", "2u", "'a'", "N", "M", "NONE", "defined N", "defined(X)"],
    [
        *(f"{{}} {operator} {{}}" for operator in OPERATORS),
        *("({})", "- {}", "!{}", "~{}", "({} << 62)", "({} >> 1)", "({} ? {} : {})"),
    ],
)
CALLS = ["{} {}", "F({})", "G({}, {})", "V({}, {}, {})", "V({})", "({})", "S({})", "{}+{}"]
# No whole number, since a macro for (1+1) is meant to become 2.
USES = phrases(["A", "B", "F", "G", "p", "1.5", "", '"s\\n"', "'\"'"], CALLS)
BODIES = phrases(["A", "B", "F", "G", "x", "y", "q", "", "#x", "x ## y", "x ## 1"], CALLS)


@pytest.mark.needs("gcc")
@for_all(15, 300, conditions=st.lists(CONDITIONS, min_size=4, max_size=4))
def test_conditions_choose_the_branches_that_gcc_does(conditions):
    text = "#define N (-7 / 2 + 5)\n#define M (1u << 2)\n" + "".join(
        f"#if {each}\na\n#if ({each}) < 0\nb\n#endif\n#elif N == 2\nc\n#else\nd\n#endif\n"
        f"#if ({each}) % 3 == 1\ne\n#endif\n"
        for each in conditions
    )
    assert words_by_gcc(text) == words_by_us(text)


@pytest.mark.needs("gcc")
@for_all(25, 600, plain=st.tuples(USES, USES), bodies=st.tuples(BODIES, BODIES), use=USES)
def test_macros_expand_as_gcc_expands_them(plain, bodies, use):
    text = f"""#define A {plain[0]}
#define B {plain[1]}
#define F(x) {bodies[0]}
#define G(x, y) {bodies[1]}
#define S(x) #x
#define V(x, ...) v(x, ## __VA_ARGS__) [__VA_ARGS__]
{use} ;
"""
    # Around a part that is empty, compilers differ on the spaces inside a string.
    theirs, ours = ([w.replace(" ", "") for w in by(text)] for by in (words_by_gcc, words_by_us))
    assert theirs == ours


def test_a_macro_for_a_character_does_not_become_a_number():
    assert words_by_us("#define A (',')\n#define N (4 + 4)\nA N") == ["(", "','", ")", "8"]


LINES = st.sampled_from(
    [
        *("#define B 16", " # define B (8 + \\\n 8)", "#define B 1 /* a\nb */", "#undef B"),
        *("#define B2 B", '#define B "/*"', "B B2 __LINE__", "// #define B 3", "/* a\nb */"),
        *("#define B '\"' /* \"\n */", '#define B "\\"" /* "\n */', "/* a */ #define B 4"),
        *("/* was\n#define B 2 */", "#ifndef B\n#define B 5\n#endif"),
    ]
)


@pytest.mark.needs("gcc")
@for_all(15, 300, lines=st.lists(LINES, max_size=5))
def test_a_parameter_wins_over_the_sources_own_macro(lines):
    text = "\n".join([*lines, "B __LINE__\n"])
    found = gcc(without_macros(text, {"B": "64"}), "-E", "-P", "-DB=64").stdout.split()
    assert found[-2:] == ["64", str(text.count("\n"))]


DEFINITIONS = {
    "__global__ void {}(float *x) {{ if (x) {{ x[0] = '}}'; }} }}": "kernel",
    "template <int N = (1 > 0)> __global__ void __launch_bounds__(64) {}(int n) {{}}": "kernel",
    'static const char *{}(void) {{ return "}};"; /* }} */ }}': "function",
    'extern "C" int {}(int (*f)(int), int a[2]);': "function",
    "__constant__ float {}[2][2] = {{{{1, 2}}, {{3, 4}}}};": "variable",
    "int (*{})(int) = 0;": "variable",
    "struct {} {{ int x; int get() const {{ return x; }} }};": "type",
    "typedef struct {{ float x, y; }} {};": "type",
    "using {} = unsigned long;": "type",
}
AROUND = {"{}": "", "namespace a {{ {} }}": "a::", "namespace a::b {{\n{}\n}}": "a::b::"}


@for_all(
    25,
    500,
    parts=st.lists(
        st.tuples(*map(st.sampled_from, ([*DEFINITIONS], [*AROUND], [" ", "\r\n", "// }\n"])))
    ),
)
def test_a_file_is_cut_into_the_definitions_that_it_was_made_of(parts):
    text, expected = "", []
    for number, (definition, around, between) in enumerate(parts):
        own = definition.format(f"name{number}")
        text += around.format(own) + between
        expected.append((f"{AROUND[around]}name{number}", DEFINITIONS[definition], own))
    assert [(piece.name, piece.kind, piece.text) for piece in program(text).pieces()] == expected


@for_all(
    25,
    800,
    text=damaged_text(
        [*APPLICATIONS, "".join(APPLICATION.values())],
        ["\n#if ", "\n#define ", "\n#else\n", "\n#include ", "##", "_Pragma", "namespace", "/*"],
    ),
)
def test_a_damaged_source_is_read_or_refused(text):
    with read_or_refused():
        read = program(text)
        assert all(piece.text.encode("latin-1") in text.encode() for piece in read.pieces())
        assert len(extraction.kernels_of(read)) == len(read.kernels)


PARAMETERS = st.sampled_from(
    [
        *("int {}", "const struct P *restrict {}", "P {}", "register P*{}", "P {}[]"),
        *("const P {}[restrict 4]", "P *__attribute__((aligned(8))) {}", "P {}[(1, 2) ? 3 : 4]"),
        *("P\n*\n{}", "__attribute__((unused)) P {}", "void (*{})(int, int)"),
    ]
)


@pytest.mark.needs("gcc")
@for_all(10, 200, parameters=st.lists(PARAMETERS, min_size=1, max_size=5))
def test_a_parameters_type_is_the_one_that_gcc_gives_it(parameters):
    listed = ", ".join(each.format(f"p{at}") for at, each in enumerate(parameters))
    head = "typedef struct P { int x; } P;\nvoid a_f(int x) {}\n"
    head += f"void f({listed});\nvoid f({listed})\n{{"
    checks = []
    for at, parameter in enumerate(parameters):
        typedef = typedef_of(head + "}", "f", at, f"T{at}")
        assert bool(typedef) == (not re.match(r"void \(", parameter))
        same = f"__builtin_types_compatible_p(T{at}, __typeof__(p{at}))"
        checks += [f'{typedef} _Static_assert({same}, "");'] * bool(typedef)
    assert gcc(f"{head}{''.join(checks)}}}", "-fsyntax-only").stderr == ""

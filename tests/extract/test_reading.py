import pytest

from kernelhub.engine.errors import BadRequest
from kernelhub.engine.extract.reading import macros
from tests.extract.sources import program


def names_in(files):
    return [piece.name for piece in program(files).pieces()]


@pytest.mark.parametrize(
    "condition",
    ["-7 / 2 == -3", "-7 % 2 == -1", "-1 > 0u", "'a' == 97", "1 || 1 / 0", "N == 2", "U - 5 > 0"],
)
def test_a_condition_has_cs_arithmetic(condition):
    defines = "#define N (-7 / 2 + 5)\n#define U (1u << 2)\n"
    assert names_in(f"{defines}#if {condition}\nint yes;\n#endif") == ["yes"]


def test_a_header_may_be_named_by_a_macro_that_quotes():
    source = "#define QUOTED(x) #x\n#include QUOTED(sub/tile.h)"
    assert names_in({"app.cu": source, "sub/tile.h": "int tile;"}) == ["tile"]


def test_a_file_may_end_just_inside_a_function():
    assert names_in("int a;\nvoid f() {")[0] == "a"


def test_a_name_with_endless_namespaces_is_refused():
    with pytest.raises(BadRequest, match="too deeply"):
        program(f"int {'a::' * 2000}b;")


@pytest.mark.parametrize(
    "source",
    [
        "#define S(x) #x\n#define Q(x) S(x)\n" + "Q(" * 20 + "a" + ")" * 20,
        "#define F(x) x\n" + "F(" * 1000,
        "".join(f"#define M{n} M{n + 1}\n" for n in range(2000)) + "M0",
        "#include <comments.h>\n" * 100,
    ],
    ids=["quotes double", "calls stay open", "a long chain", "comments again and again"],
)
def test_work_that_makes_few_tokens_counts_towards_the_limit(source, monkeypatch):
    monkeypatch.setattr(macros, "MOST_TOKENS", 20_000)
    with pytest.raises(BadRequest, match="pass 20,000 tokens"):
        program({"app.cu": source, "comments.h": "//" * 50_000}, folders=[""])

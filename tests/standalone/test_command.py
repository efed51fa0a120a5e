import json

import pytest
from typer.testing import CliRunner

from kernelhub.cli.main import app
from kernelhub.engine.errors import BadRequest
from kernelhub.engine.standalone.export import export
from tests.standalone.building import BODIES, c_mep
from tests.support.meps import make_variant


def run(*arguments):
    return CliRunner().invoke(app, ["standalone", *map(str, arguments)], catch_exceptions=False)


def test_it_writes_the_chosen_variant_size_and_parameter(tmp_path):
    out = tmp_path / "new" / "folder"
    choices = ("--size", "n:77", "--param", "BLOCK=16", "--json")
    result = run(BODIES, "--variant", BODIES / "variants/opencl.cl", "--out", out, *choices)
    written = sorted(p.relative_to(out).as_posix() for p in out.rglob("*") if p.is_file())
    assert json.loads(result.stdout) == {"folder": str(out), "files": written}
    assert {"Makefile", "original/original.c", "variant/opencl.cl"} <= set(written)
    assert "#define BLOCK 16\n#define LAST 76\n" in (out / "host/variant_kernels.cl").read_text()
    assert "at n=77, steps=3" in (out / "README.md").read_text()


def test_with_no_variant_it_writes_a_copy_of_the_original_to_edit(tmp_path):
    assert f"make -C {tmp_path} check" in run(BODIES, "--out", tmp_path).stdout
    assert (tmp_path / "variant/original.c").read_text() == (BODIES / "original.c").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--out", "."], "is not empty"),
        (["--out", "mine.txt"], "Not a directory"),
        (["--out", "new", "--size", "m=3"], "no size 'm'"),
        (["--out", "new", "--param", "GAIN=9"], "GAIN=9 is not one of: 2, 3"),
        (["--out", "new", "--variant", "absent.c"], "no such file"),
    ],
)
def test_a_bad_request_writes_nothing(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.txt").write_text("mine")
    result = run(BODIES, *arguments)
    assert (result.exit_code, cause in result.stderr) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_only_fills_that_need_a_data_file_are_limited_in_size():
    buffer = 'x = {{ type = "float32", shape = ["n"], role = "inout", fill = {{ {} }} }}'.format
    drawn, computed = (c_mep([buffer(f)], "", 2**28) for f in ("uniform = [0, 1]", 'expr = "i0"'))
    assert sum(map(len, export(drawn, drawn.original).values())) < 100_000
    with pytest.raises(BadRequest, match=r"fills of x .* take 1,024 MiB; the limit is 256 MiB"):
        export(computed, computed.original)


@pytest.mark.needs("gcc")
def test_odd_names_of_files_and_functions_disturb_nothing(bench):
    source = "void f(int n, int *y) { while (n--) y[n] = 3 * n; }"
    mep = c_mep(['y = { type = "int32", shape = ["n"], role = "out" }'], source)
    files = {
        "my kernel (2).c": '#include "a b/Makefile"\n' + source.replace("3 * n", "fail(n)"),
        "a b/Makefile": "int program = 3, launches; int fail(int n) { return program * n; }",
    }
    bench.passes(mep, make_variant(mep, files))

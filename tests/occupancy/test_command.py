import json

import pytest
from typer.testing import CliRunner

from benchmarks.gpu_check import blocks
from benchmarks.gpu_check.checks import block_sizes
from benchmarks.gpu_check.run import Run
from kernelhub.cli.main import app
from kernelhub.engine.mep.folder import load_mep
from kernelhub.engine.mep.plan import make_plan
from kernelhub.engine.occupancy.advice import advise
from kernelhub.engine.occupancy.gpus import typical_gpu
from kernelhub.engine.runners.devices import discover
from kernelhub.paths import ASSETS

EXAMPLES = ASSETS / "fixtures" / "examples"


def occupancy(*arguments):
    return CliRunner().invoke(app, ["occupancy", *map(str, arguments)])


def test_an_mep_gets_its_block_with_reasons():
    shown = occupancy(EXAMPLES / "transpose", "--device", "NVIDIA A100-PCIE-40GB").stdout
    assert "use blocks of 8×16, not 32×8, with BX=8, BY=16" in shown
    assert "the registers are assumed" in " ".join(shown.split())
    result = occupancy(EXAMPLES / "spmv", "--arch", "gfx942", "--size", "rows=4000", "--json")
    advice = json.loads(result.stdout)
    assert (advice["params"], advice["provenance"]) == ({"BLOCK": 64}, "predicted")


def test_bare_numbers_need_no_mep():
    numbers = ("--arch", "sm_86", "--registers", 40, "--shared-bytes", 20_000)
    found = json.loads(occupancy(*numbers, "--threads", 256, "--json").stdout)
    assert found["api_threads"] == 768
    assert [(p["blocks"], p["limited_by"]) for p in found["curve"]] == [(4, ["shared memory"])]
    assert len(occupancy(*numbers).stdout.splitlines()) == 1 + 32 + 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--arch", "sm_80"], "either an MEP or --registers"),
        (["--registers", 8, "--arch", "sm_70"], "no occupancy model for 'sm_70'"),
        (["--registers", 8, "--arch", "sm_80", "--device", "T4"], "either --device or --arch"),
        ([EXAMPLES / "gemm", "--arch", "sm_80", "--threads", 64], "--threads with --registers"),
        ([EXAMPLES / "gemm", "--arch", "sm_80", "--size", "q=1"], "q"),
    ],
)
def test_a_bad_request_names_its_cause(arguments, cause):
    result = occupancy(*arguments, "--json")
    assert (result.exit_code, cause in json.loads(result.stdout)["message"]) == (2, True)


def test_gpu_checks_contenders_cover_the_same_threads():
    mep = load_mep(EXAMPLES / "transpose")
    advice = advise(mep.spec, mep.original, typical_gpu("sm_86"))
    steps = {
        name: make_plan(mep.spec, variant, advice.sizes, variant.spec.default_params).steps[0]
        for name, variant in blocks.contenders(mep.original, advice).items()
    }
    assert {name: (step.block, step.grid) for name, step in steps.items()} == {
        "the choice": ((8, 16), (160, 64)),
        "32×8": ((32, 8), (40, 128)),
        "32×16": ((32, 16), (40, 64)),
        "the API's": ((32, 24), (40, 43)),
    }


def test_gpu_check_leaves_out_the_example_that_needs_its_own_block():
    meps = {folder.name: load_mep(folder) for folder in EXAMPLES.iterdir()}
    tied = [name for name, mep in meps.items() if not blocks.takes_any_block(mep, mep.original)]
    assert tied == ["reduction"]


@pytest.mark.long
@pytest.mark.needs("opencl")
def test_the_judge_accepts_every_contender_on_the_cpu(tmp_path):
    host = discover(["opencl"])
    findings = list(block_sizes(Run(host, host.named("cpu")[0], tmp_path, only="transpose")))
    assert [finding.outcome for finding in findings] == ["passed"] * 4
    assert findings[0].detail.startswith("8×16: ")

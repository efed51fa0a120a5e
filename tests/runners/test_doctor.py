import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from kernelhub.cli.main import app
from kernelhub.engine.runners import checkup, compilers, policy
from kernelhub.engine.runners.devices import Device, Host, discover
from kernelhub.engine.runners.target import Target

pytestmark = pytest.mark.needs("gcc")
MADE_UP_KEY = "made-up-by-this-test"


@pytest.fixture(autouse=True)
def no_model(monkeypatch):
    for name in (
        "KERNELHUB_LLM_MODEL",
        "KERNELHUB_LLM_OPTIONS",
        "OPENAI_API_KEY",
        "OPENAI_BASE_URL",
    ):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def bare_host(monkeypatch):
    """It has only a C compiler, which also makes it quick to examine."""
    cpu = Device("Some CPU", "cpu", "cpu")
    cpu.targets["openmp"] = discover(["openmp"]).device_for("openmp").targets["openmp"]
    monkeypatch.setattr(checkup, "discover", lambda: Host([cpu], {"cuda": "it has no driver"}))
    monkeypatch.setattr(checkup, "ARCHITECTURES", {"cuda": (), "hip": ("gfx90a",)})
    monkeypatch.setattr(compilers, "for_hip", compilers.for_hip.__wrapped__)
    monkeypatch.setattr(policy, "hip_compiler", lambda: None)
    return cpu


def _doctor(*arguments, exit_code=0):
    result = CliRunner().invoke(app, ["doctor", *arguments])
    assert result.exit_code == exit_code, result.output
    return result.output


@pytest.mark.long
@pytest.mark.needs("sandbox", "g++", "opencl", "nvrtc", "hipcc")
def test_a_whole_host_runs_every_language_and_compiles_for_every_architecture():
    report = json.loads(_doctor("--json"))
    trials = report["devices"][-1]["languages"]
    assert {language: (t["emulated"], t["problem"]) for language, t in trials.items()} == {
        **dict.fromkeys(("openmp", "opencl"), (False, None)),
        **dict.fromkeys(("cuda", "hip"), (True, None)),
    }
    assert report["sandbox"]
    assert [*report["architectures"]] == ["sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "gfx90a"]


def test_it_says_where_the_tutorials_application_is(bare_host):
    fixtures = Path(json.loads(_doctor("--json"))["fixtures"])
    assert (fixtures / "applications/smoother/Makefile").is_file()


def test_all_that_is_missing_comes_with_a_way_to_get_it(bare_host, monkeypatch):
    monkeypatch.setattr(checkup, "sandbox_gaps", lambda: ("libseccomp is not installed",))
    report = json.loads(_doctor("--json"))
    remedies = {lack["what"]: lack["remedy"] for lack in report["missing"]}
    expected = {
        "the sandbox": "apt install libseccomp2",
        "CUDA on a GPU": "make install-cuda",
        "OpenMP on a GPU": "apt install gcc-offload-nvptx",
        "CUDA and HIP on the CPU": "apt install g++",
        "compiling for gfx90a": "apt install hipcc",
        "a model": "KERNELHUB_LLM_MODEL",
    }
    assert [*remedies] == [*expected]
    assert all(command in remedies[what] for what, command in expected.items())
    assert (report["sandbox"], report["architectures"], report["model"]) == (False, {}, None)


def test_a_language_that_is_listed_but_cannot_run_is_a_fault(bare_host, make_program, monkeypatch):
    monkeypatch.setenv("CC", make_program("cc", "echo the disk is full; exit 1"))
    bare_host.targets["openmp"] = Target(*compilers.for_openmp(), "openmp", "openmp_compiler")
    printed = _doctor(exit_code=2)
    assert "OpenMP  failed" in printed
    assert "the disk is full" in printed


def test_an_emulated_language_is_labelled(bare_host):
    settings = bare_host.targets["openmp"].settings
    bare_host.targets["openmp"] = Target(settings, {}, "openmp", "openmp_compiler", emulated=True)
    assert "ok  emulated: correctness only" in _doctor()


def test_a_model_is_named_but_its_key_is_not_shown(bare_host, monkeypatch):
    monkeypatch.setenv("KERNELHUB_LLM_MODEL", "some-model")
    assert "Missing: a model (set OPENAI_API_KEY" in _doctor()
    monkeypatch.setenv("OPENAI_API_KEY", MADE_UP_KEY)
    for printed in (_doctor(), _doctor("--json")):
        assert "some-model" in printed
        assert MADE_UP_KEY not in printed

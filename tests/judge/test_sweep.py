import json
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest
import tomlkit
from typer.testing import CliRunner

from kernelhub.cli.main import app
from kernelhub.engine.errors import HostFault
from kernelhub.engine.judge import builders
from kernelhub.engine.judge import judge as judge_module
from kernelhub.engine.judge import sweep as sweep_module
from kernelhub.engine.judge.judge import Judge
from kernelhub.engine.judge.oracle import Oracle
from kernelhub.engine.judge.sweep import QUICK_CHECK, sweep
from kernelhub.engine.runners.process import Child
from kernelhub.engine.runners.session import Session
from tests.judge.samples import DOUBLES, EACH, c_source, vector_keys, vector_mep
from tests.support.meps import make_variant

pytestmark = pytest.mark.needs("gcc")

ONE_SIZE = {"value": 1000, "fixed": True}
SPACE = "params = { MODE = [0, 1, 2, 3, 4, 5] }"
# Keeps answers in the environment, which outlives a library, under a name made from the input.
REMEMBERS = f"""
    char name[40], text[40];
    sprintf(name, "K%a", x[0] + x[1]);
    float *kept;
    if (getenv(name)) {{
        sscanf(getenv(name), "%p", &kept);
        {EACH} y[i] = kept[i];
    }} else if (MODE != 1) {{
        usleep(20000);
        kept = malloc(4 * n);
        {EACH} kept[i] = y[i] = 2 * x[i];
        sprintf(text, "%p", kept);
        setenv(name, text, 1);
    }}
"""


@pytest.fixture(scope="module")
def judge(host):
    with Judge(vector_mep(n=ONE_SIZE), host, device="cpu", seed=1) as judge:
        judge.judge(judge.mep.original)
        yield judge


@pytest.fixture
def requests(judge, monkeypatch):
    """Each request to a child other than the original's: action, child, start and end."""
    recorded, ask, run = [], Child.ask, Oracle.run

    def recording(child, action, seconds, **arguments):
        start = time.monotonic()
        try:
            return ask(child, action, seconds, **arguments)
        finally:
            is_ahead = threading.current_thread() is not threading.main_thread()
            recorded.append(("build" if is_ahead else action, child, start, time.monotonic()))

    def unrecorded(oracle, draw):
        try:
            return run(oracle, draw)
        finally:
            recorded.pop()

    monkeypatch.setattr(Child, "ask", recording)
    monkeypatch.setattr(Oracle, "run", unrecorded)
    return recorded


def runners_in(requests):
    return {child for action, child, *_ in requests if action == "run"}


def c_variant(judge, body, keys=SPACE):
    toml = f'language = "openmp"\nsource = "v.c"\n{keys}'
    return make_variant(judge.mep, {"v.toml": toml, "v.c": f"#include <stdio.h>\n{c_source(body)}"})


def swept(judge, variant, *modes, **options):
    return list(sweep(judge, variant, [{"MODE": mode} for mode in modes], **options))


def statuses(verdicts):
    return [verdict.status for verdict in verdicts]


def test_each_configuration_gets_a_time_from_one_child(judge, requests):
    verdicts = swept(judge, c_variant(judge, DOUBLES), 2, 0, 1, runs=3)
    assert [verdict.params["MODE"] for verdict in verdicts] == [2, 0, 1]
    for verdict in verdicts:
        assert (verdict.status, verdict.speedup, len(verdict.samples_ms)) == ("ok", None, 3)
        assert verdict.runs_checked > 3
        assert verdict.sizes_checked == [{"n": 1000}]
        assert QUICK_CHECK in verdict.notes
    assert len(runners_in(requests)) == 1
    assert "compile" not in [action for action, *_ in requests]


def test_a_failure_is_recorded_and_the_next_configuration_runs(judge, monkeypatch):
    monkeypatch.setattr(judge, "timeout", 1)
    body = f"if (MODE == 1) abort(); while (MODE == 2) pause(); {DOUBLES} y[7] += MODE == 3;"
    variant = c_variant(judge, f"{body}\n#if MODE == 4\n#error four\n#endif\n")
    verdicts = swept(judge, variant, 1, 0, 2, 0, 3, 4, 0)
    expected = ["crash", "ok", "timeout", "ok", "wrong_result", "compile_error", "ok"]
    assert statuses(verdicts) == expected
    assert verdicts[4].evidence.index == [7]
    assert "four" in verdicts[5].message
    assert all(verdict.time_ms is None for verdict in verdicts if not verdict.ok)


def test_compile_errors_and_restrictions_leave_the_child_alone(judge, requests):
    body = f"{DOUBLES}\n#if MODE == 1\n#error\n#endif\n"
    variant = c_variant(judge, body, f'{SPACE}\nrestrictions = ["MODE != 2"]')
    verdicts = swept(judge, variant, 0, 1, 2, 3)
    assert statuses(verdicts) == ["ok", "compile_error", "launch_error", "ok"]
    assert len(runners_in(requests)) == 1


def test_a_crash_that_an_earlier_configuration_caused_is_forgiven(judge):
    body = f'if (MODE == 0) setenv("SPOILT", "1", 1); else if (getenv("SPOILT")) abort(); {DOUBLES}'
    assert statuses(swept(judge, c_variant(judge, body), 0, 1)) == ["ok", "ok"]


def test_every_timed_run_is_checked_on_inputs_of_its_own(judge):
    body = f"static int calls; static float last; if (x[0] == last) abort(); last = x[0]; {DOUBLES}"
    variant = c_variant(judge, f"{body} y[0] += MODE && ++calls == 4;")
    assert statuses(swept(judge, variant, 0, 1)) == ["ok", "wrong_result"]


def test_an_earlier_answer_is_not_left_in_the_buffers(judge):
    variant = c_variant(judge, f"if (!MODE) {DOUBLES}")
    assert statuses(swept(judge, variant, 0, 1)) == ["ok", "wrong_result"]


def test_replaying_earlier_answers_neither_passes_nor_gains(judge):
    _, gains, replays = swept(judge, c_variant(judge, REMEMBERS), 0, 2, 1)
    assert min(gains.samples_ms) >= 20 / 2  # Every sample slept; load could only lengthen it.
    assert replays.status == "wrong_result"
    assert replays.runs_checked == 7


def test_the_original_runs_once_for_each_further_configuration(judge, monkeypatch):
    monkeypatch.setattr(sweep_module, "_SUSPECT_FACTOR", float("inf"))
    monkeypatch.setattr(sweep_module, "_FIRST_UNSEEN_DRAW", 500_000)
    verdicts = sweep(judge, c_variant(judge, DOUBLES), [{"MODE": mode} for mode in range(3)])
    next(verdicts)
    draws, run = [], Oracle.run
    monkeypatch.setattr(Oracle, "run", lambda self, draw: draws.append(draw) or run(self, draw))
    assert len(list(verdicts)) == len(draws) == 2


@pytest.mark.parametrize(
    "language",
    ["openmp", pytest.param("opencl", marks=[pytest.mark.needs("opencl"), pytest.mark.long])],
)
def test_no_build_overlaps_a_run(judge, requests, monkeypatch, language):
    monkeypatch.setattr(sweep_module, "_BUILDS_PER_BUILDER", 1)
    monkeypatch.setattr(builders, "_MOST_COMPILERS", 2)
    monkeypatch.setattr(builders, "_MOST_DRIVERS", 2)
    variant = c_variant(judge, DOUBLES) if language == "openmp" else opencl_variant(judge)
    assert statuses(swept(judge, variant, 0, 1, 2, 3, runs=2)) == ["ok"] * 4
    builds, runs = ([r[2:] for r in requests if r[0] == action] for action in ("build", "run"))
    assert max(builds) > min(runs)
    assert all(b_end < start or end < b_start for b_start, b_end in builds for start, end in runs)
    assert len(runners_in(requests)) == 1


def opencl_variant(judge):
    launch = '{ kernel = "f", args = ["n", "x", "y"], grid = ["n"], block = ["MODE + 1"] }'
    toml = f'language = "opencl"\nsource = "v.cl"\n{SPACE}\nlaunch = {launch}'
    source = """
        #if MODE == 5
        #error five
        #endif
        __kernel void f(int n, __global const float *x, __global float *y) {
            int i = get_global_id(0);
            if (i < n) y[MODE == 4 ? i + (1L << 44) : i] = 2 * x[i];
        }"""
    return make_variant(judge.mep, {"v.toml": toml, "v.cl": source})


@pytest.mark.needs("opencl")
def test_opencl_is_built_once_and_survives_failures_in_its_builders(judge, monkeypatch):
    monkeypatch.setattr(judge_module, "check_health", lambda *arguments: None)
    added, prepare = [], Session.prepare

    def counting(session, plan):
        def built():
            return {path.parent for path in Path(session._folder.name).rglob("program.bc")}

        before = built()
        prepare(session, plan)
        if threading.current_thread() is threading.main_thread():
            added.extend(built() - before)

    monkeypatch.setattr(Session, "prepare", counting)
    verdicts = swept(judge, opencl_variant(judge), 5, 4, 0)
    assert statuses(verdicts) == ["compile_error", "crash", "ok"]
    assert not added


def test_a_host_that_builds_nothing_is_at_fault(judge, monkeypatch):
    settings = judge.host.device_for("openmp", "cpu").targets["openmp"].settings
    monkeypatch.setitem(settings, "c", {**settings["c"], "path": "/usr/bin/false"})
    with pytest.raises(HostFault):
        swept(judge, c_variant(judge, DOUBLES), 0, 1)


def test_a_cancelled_sweep_leaves_no_builder_behind(judge, requests, monkeypatch):
    def cancel():
        if requests:
            raise KeyboardInterrupt

    monkeypatch.setattr(judge._bench, "checkpoint", cancel)
    with pytest.raises(KeyboardInterrupt):
        swept(judge, c_variant(judge, DOUBLES), *[0] * 40)
    assert all(child._process.returncode is not None for _, child, *_ in requests)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("builder")]


def test_an_emulated_target_cannot_be_swept(judge, monkeypatch):
    targets = judge.host.device_for("openmp", "cpu").targets
    monkeypatch.setitem(targets, "openmp", replace(targets["openmp"], emulated=True))
    (verdict,) = sweep(judge, judge.mep.original, [{}])
    assert (verdict.status, "emulate" in verdict.message) == ("unsupported", True)


@pytest.fixture
def command(tmp_path):
    def run(body, *arguments):
        (tmp_path / "mep.toml").write_text(tomlkit.dumps(vector_keys()))
        (tmp_path / "f.c").write_text(c_source(DOUBLES))
        (tmp_path / "v.c").write_text(c_source(body))
        (tmp_path / "v.toml").write_text(
            f'language = "openmp"\nsource = "v.c"\n{SPACE}\nrestrictions = ["MODE != 2"]'
        )
        words = ["sweep", str(tmp_path), "--variant", str(tmp_path / "v.toml"), *arguments]
        return CliRunner().invoke(app, [*words, "--device", "cpu"], catch_exceptions=False)

    return run


def test_the_command_names_a_winner_that_passed_a_full_verdict(command):
    body = f"if (MODE == 0 || (MODE == 1 && n == 1000)) {DOUBLES}"
    result = command(body, "--budget", "3", "--repeats", "2", "--json")
    reply = json.loads(result.stdout)
    assert (result.exit_code, reply["status"]) == (0, "ok")
    quick = [(verdict["params"]["MODE"], verdict["status"]) for verdict in reply["configurations"]]
    assert quick == [(0, "ok"), (1, "ok"), (3, "wrong_result")]
    assert sorted(verdict["status"] for verdict in reply["finalists"]) == ["ok", "wrong_result"]
    assert reply["winner"]["params"] == {"MODE": 0}
    assert reply["winner"]["speedup"]
    assert "first 3 configurations" in result.stderr


def test_the_command_fails_where_nothing_passes(command):
    result = command("", "--budget", "1")
    assert result.exit_code == 1
    assert "wrong_result  MODE=0" in result.stdout
    assert "No configuration passed" in result.stdout

"""Jobs run by the workers' own code, with the real judge, in this process."""

import pytest
from typer.testing import CliRunner

from kernelhub.catalog.models import Revision, Variant
from kernelhub.catalog.services import submit_kernel
from kernelhub.cli.main import app
from kernelhub.engine.errors import HostFault
from kernelhub.engine.judge.judge import Judge
from kernelhub.engine.mep.bundle import Bundle
from kernelhub.engine.optimize.client import configured_model
from kernelhub.engine.runners.devices import discover
from kernelhub.jobs.lifecycle import claim_next
from kernelhub.jobs.models import Job
from kernelhub.jobs.services import create_job
from kernelhub.results.models import Measurement
from kernelhub.results.services import register_devices
from tasks.attempt import Attempt
from tasks.execution import execute
from tests.hub.records import boards_of, online_worker, variant_of
from tests.support import prefix_sum
from tests.support.meps import make_mep, make_variant

pytestmark = pytest.mark.needs("gcc")


def run_next(prepare=lambda attempt: None):
    host = discover(["openmp"])
    register_devices(host.devices)
    worker = online_worker(languages={host.devices[0].name: ["openmp"]}, model=configured_model())
    attempt = Attempt(claim_next(worker), host)
    prepare(attempt)
    execute(attempt)
    return Job.objects.get(pk=attempt.job.pk)


def test_a_benchmark_records_each_verdict_that_ran_and_accepts_the_mep(
    project, browser, monkeypatch
):
    monkeypatch.setattr("kernelhub.engine.runners.architectures.ARCHITECTURES", {"cuda": ["sm_80"]})
    mep = prefix_sum.mep()
    gpu_keys = 'source = "g.cu"\n[[launch]]\nkernel = "scan"\nargs = ["y"]\ngrid = 1\nblock = 1'
    variants = {
        "crashing": make_variant(mep, {"v.c": prefix_sum.CRASHING}),
        "cuda": make_variant(mep, {"g.toml": gpu_keys, "g.cu": "__global__ void scan(int *y) {}"}),
    }
    submit_kernel(project, Bundle(mep, variants), None)
    job = run_next()
    assert job.message == "3 variants: 1 correct, 1 rejected, 1 not runnable here."
    assert (job.state, job.result["status"]) == ("succeeded", "ok")
    assert sorted(m.status for m in job.measurements.all()) == ["crash", "ok"]
    stored = job.measurements.get(status="ok")
    assert (stored.time_ms, stored.samples_ms) == (job.result["time_ms"], job.result["samples_ms"])
    assert "compiler" in stored.environment
    assert Revision.objects.get().state == "accepted"
    assert "cannot run CUDA" in browser.get(job.get_absolute_url()).text


def test_an_mep_whose_original_is_no_reference_is_marked_refused(project, browser):
    mep = make_mep(prefix_sum.TOML, {"original.c": prefix_sum.BROKEN})
    kernel = submit_kernel(project, Bundle(mep), None).variant.kernel
    assert run_next().state == "failed"
    assert Revision.objects.get().state == "refused"
    assert "undeclared" in browser.get(kernel.get_absolute_url()).text


def test_a_stopped_benchmark_resumes_without_measuring_anything_twice(original, monkeypatch):
    wrong = variant_of(original, "wrong", prefix_sum.WRONG)
    broken = variant_of(original, "broken", prefix_sum.BROKEN)
    create_job("benchmark", wrong, None, options={"also": [broken.pk]})
    judged, judge = [], Judge.judge

    def stop_after_one_verdict(attempt):
        def judge_then_stop(self, variant, params):
            verdict = judge(self, variant, params)
            judged.append(verdict.status)
            attempt.stopping.set()
            return verdict

        monkeypatch.setattr(Judge, "judge", judge_then_stop)

    assert run_next(stop_after_one_verdict).state == "queued"
    assert run_next().state == "succeeded"
    assert judged == ["wrong_result", "compile_error"]
    assert Measurement.objects.count() == 2


@pytest.mark.parametrize(
    ("error", "message"),
    [(HostFault("the disk is full"), "not of the kernel: the disk"), (KeyError("x"), "A bug in")],
)
def test_a_fault_that_is_not_the_kernels_fails_the_job_and_is_no_verdict(
    original, monkeypatch, error, message
):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(Judge, "judge", fail)
    create_job("benchmark", original, None)
    job = run_next()
    assert (job.state, message in job.message) == ("failed", True)
    assert not Measurement.objects.exists()
    assert Revision.objects.get().state == "unchecked"


@pytest.mark.django_db(transaction=True)
def test_an_optimisation_stores_lineage_transcripts_and_the_confirmed_time(
    original, model_server, browser, api
):
    model_server.script = prefix_sum.wrong_then_broken_then_repaired()
    model_server.script[0] = model_server.script[0].replace("Skip", "<script>Skip</script>")
    create_job("optimize", original, None, options={"rounds": 2, "candidates": 1, "repairs": 1})
    job = run_next()
    winner = Variant.objects.get(pk=job.result["best"])
    assert (winner.origin, winner.parent.content.source) == ("llm", prefix_sum.BROKEN)
    assert winner.parent.parent == original
    best = boards_of(original)[0].timed[0].latest
    assert (best.series.variant, best.time_ms) == (winner, job.result["time_ms"])

    repair = api.get(f"jobs/{job.pk}/candidates/").json()["items"][-1]
    assert repair["messages"] == model_server.requests[-1]["messages"]
    assert repair["reply"]["completion_tokens"] == 300
    first = job.candidates.first()
    for page in (job, first, first.variant):
        text = browser.get(page.get_absolute_url()).text
        assert "&lt;script&gt;Skip" in text
        assert "<script>Skip" not in text


def test_a_worker_refuses_a_host_without_a_sandbox(monkeypatch):
    monkeypatch.setattr("kernelhub.engine.runners.process.sandbox_gaps", lambda: ("no Landlock",))
    result = CliRunner().invoke(app, ["worker"])
    assert result.exit_code == 2
    assert "--allow-unsandboxed" in result.stderr

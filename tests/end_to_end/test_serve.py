import json
import signal
import socket
from contextlib import suppress

import httpx
import psutil
import pytest

from tests.support import prefix_sum
from tests.support.hub import all_ended, descendants
from tests.support.model_server import fenced
from tests.support.servers import free_port, wait_for

pytestmark = pytest.mark.needs("gcc")


@pytest.mark.needs("opencl")
def test_a_new_hub_benchmarks_its_examples_and_ctrl_c_stops_it_without_loss(hub):
    serve = hub.serve()
    examples = hub.get("kernels/")
    assert examples["count"] >= 8
    name, jobs = examples["items"][0]["name"], hub.get("jobs/")["items"]
    assert {job["kernel"] for job in jobs} == {example["name"] for example in examples["items"]}
    for job in (job for job in jobs if job["kernel"] != name):  # They would triple its time.
        hub.post(f"jobs/{job['id']}/cancel/")
    measurements = f"kernels/{name}/measurements/"
    first = wait_for(lambda: hub.get(measurements)["items"], "the first result")[-1]
    assert (first["status"], first["provenance"]) == ("ok", "measured")

    password, children = hub.password, descendants(serve)
    serve.send_signal(signal.SIGINT)
    assert serve.wait(60) == 0
    wait_for(lambda: all_ended(children), "the hub's processes to end")

    hub.serve("--no-worker")
    assert hub.password == password
    assert hub.get("kernels/")["count"] == examples["count"]
    assert hub.get(measurements)["items"][-1] == first
    assert hub.get("jobs/?state=running")["count"] == 0
    assert httpx.get(f"{hub.url}/healthz").json() == {"status": "ok", "workers": 0}


@pytest.mark.long
@pytest.mark.parametrize("with_its_children", [False, True])
def test_a_job_resumes_after_the_hub_is_killed_and_pays_for_no_reply_twice(
    model_server, hub, with_its_children
):
    model_server.script = [fenced(prefix_sum.BROKEN), model_server.hang, fenced(prefix_sum.FAST)]
    serve = hub.serve("--no-examples")
    hub.post("kernels/", **prefix_sum.as_json())
    job = hub.post(
        "jobs/", kind="optimize", kernel="prefix-sum", options={"rounds": 1, "candidates": 1}
    )
    wait_for(lambda: len(model_server.requests) == 2, "the repair to be asked for")
    children = descendants(serve)
    for process in [*children * with_its_children, serve]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    wait_for(lambda: all_ended(children), "the orphans to end")

    hub.serve("--no-examples")
    result = hub.ended(job["id"])["result"]
    assert [candidate["status"] for candidate in result["candidates"]] == ["compile_error", "ok"]
    assert len(model_server.requests) == 3
    stored = hub.get("kernels/prefix-sum/measurements/")["items"]
    assert [each["job"] for each in stored].count(job["id"]) == 4


@pytest.mark.long
def test_submit_reports_verdicts_by_its_exit_status_even_while_the_broker_is_down(hub, tmp_path):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        broker = f"redis://127.0.0.1:{not_listening.getsockname()[1]}/0"
        serve = hub.serve("--no-examples", CELERY_BROKER_URL=broker)
        folder = prefix_sum.write_folder(tmp_path / "mep")
        (folder / "variants").mkdir()
        (folder / "variants" / "fast.c").write_text(prefix_sum.FAST)
        (tmp_path / "wrong.c").write_text(prefix_sum.WRONG)

        rejected = hub.run("submit", folder, "--variant", tmp_path / "wrong.c", "--wait")
        assert rejected.returncode == 1
        assert "wrong  wrong_result" in rejected.stdout

        passed = hub.run("submit", folder, "--wait", "--json")
        reply = json.loads(passed.stdout)
        assert (passed.returncode, reply["state"], reply["created"]) == (0, "accepted", False)
        assert [v["name"] for v in reply["outcome"]["result"]["variants"]] == ["original", "fast"]

        (folder / "original.c").write_text(prefix_sum.FAST.replace("total += x[i]", "7"))
        refused = hub.run("submit", folder, "--wait")
        assert refused.returncode == 1
        assert "same output for any input" in refused.stderr

        stranger = hub.run("submit", folder, KERNELHUB_TOKEN="kh_made_up")
        assert (stranger.returncode, "KERNELHUB_TOKEN" in stranger.stderr) == (2, True)
        serve.terminate()
        assert serve.wait(60) == 0
        assert "cannot reach" in hub.run("submit", folder).stderr


def test_a_port_in_use_is_named(hub):
    with socket.create_server(("127.0.0.1", port := free_port())):
        result = hub.run("serve", "--port", port)
    assert result.returncode == 2
    assert f"cannot listen on 127.0.0.1:{port}" in result.stderr

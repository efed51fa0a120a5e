import json

import pytest
from typer.testing import CliRunner

from kernelhub import paths
from kernelhub.accounts.services import create_token
from kernelhub.cli import import_results
from kernelhub.cli.main import app
from kernelhub.jobs.models import Job


@pytest.mark.parametrize("command", ["import", "submit"])
def test_with_no_worker_a_command_says_so_and_can_give_up(
    command, project, user, live_server, tmp_path, monkeypatch
):
    monkeypatch.setattr(import_results, "_NOTICEABLE_SECONDS", 0)
    (results := tmp_path / "a.csv").write_text("device,time_ms\nA100,1\n")
    sent = results if command == "import" else paths.EXAMPLES / "lu"
    hub = {"KERNELHUB_URL": live_server.url, "KERNELHUB_TOKEN": create_token(user)}
    done = CliRunner().invoke(app, [command, str(sent), "--max-wait", "0.3", "--json"], env=hub)
    job = Job.objects.get()
    assert (done.exit_code, job.state) == (2, "queued")
    assert done.stderr.count("Waiting for a worker") == 1
    assert f"job {job.pk} is still queued after 0.3 s" in json.loads(done.stdout)["message"]

"""Nothing here starts Docker or systemd. It keeps their files true to the commands and settings."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from kernelhub.cli import serve
from kernelhub.cli.main import app
from kernelhub.engine.runners import locks
from kernelhub.paths import ASSETS
from tests.deployment import files
from tests.deployment.files import COMPOSE, STARTS, unit
from tests.end_to_end.conftest import hub  # noqa: F401
from tests.support import prefix_sum, servers
from tests.support.hub import all_ended, descendants

_SETTING = r"(?:KERNELHUB|OPENAI|CELERY|DATABASE)_[A-Z_]+"
_NOT_PASSED_BY_COMPOSE = {
    "KERNELHUB_DEBUG": "not for a team's hub",
    "KERNELHUB_SECRET_KEY": "the site's volume keeps one",
    "KERNELHUB_URL": "a client's",
    "KERNELHUB_TOKEN": "a client's",
}


def arguments_of(command):
    """As the real command reads them. It raises on a flag that it lacks."""
    program, name, *arguments = command
    assert Path(program).name == "kernelhub"
    found = typer.main.get_command(app).get_command(None, name)
    return found.make_context(name, arguments).params


@pytest.fixture(scope="module")
def settings_read():
    sources = [*(ASSETS / "kernelhub").rglob("*.py"), *(ASSETS / "tasks").glob("*.py")]
    texts = (source.read_text() for source in sources if "child" not in source.parts)
    return {name for text in texts for name in re.findall(f'"({_SETTING})"', text)}


@pytest.mark.parametrize("name", STARTS)
def test_each_command_line_is_one_that_kernelhub_takes_and_keeps_the_sandbox(name):
    assert arguments_of(STARTS[name].command)["allow_unsandboxed"] is False


def test_the_files_set_only_what_kernelhub_reads(settings_read):
    named = {name for start in STARTS.values() for name in start.environment}
    named |= set(re.findall(_SETTING + "(?==)", files.ENVIRONMENT_FILE))
    assert named - settings_read == {"HOME", "TMPDIR"}


def test_compose_passes_on_every_setting(settings_read):
    passed = {name for role in ("site", "worker") for name in STARTS[f"compose {role}"].environment}
    assert settings_read - passed == _NOT_PASSED_BY_COMPOSE.keys()


def test_compose_has_no_default_password_and_publishes_only_the_site_on_loopback():
    assert set(re.findall(r"\$\{\w+(..)", files.COMPOSE_TEXT)) == {":?"}
    port = arguments_of(STARTS["compose site"].command)["port"]
    published = [ports for service in COMPOSE.values() for ports in service.get("ports", [])]
    assert published == [f"127.0.0.1:{port}:{port}"]
    assert f"EXPOSE {port}\n" in files.DOCKERFILE


def test_every_worker_shares_the_hosts_locks_and_sees_its_cards():
    folder, worker = locks._LOCK_FOLDER, unit("worker")
    assert worker["ReadWritePaths"] == [folder]
    assert not worker.keys() & {"PrivateTmp", "DynamicUser", "PrivateDevices"}
    for name in ("worker", "gpu-worker"):
        assert f"{folder}:{folder}" in COMPOSE[name]["volumes"]


@pytest.mark.parametrize("role", ["site", "worker"])
def test_a_units_home_is_one_where_libpq_may_look_for_certificates(role):
    (folder,) = unit(role)["StateDirectory"]
    assert STARTS[f"systemd {role}"].environment["HOME"] == f"/var/lib/{folder}"


def test_the_cuda_image_registers_nvidias_opencl_driver():
    assert "echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd" in files.DOCKERFILE


def test_the_site_has_time_to_stop_its_two_processes():
    allowed = unit("site")["TimeoutStopSec"][0], COMPOSE["site"]["stop_grace_period"].rstrip("s")
    assert min(map(int, allowed)) > 2 * serve._GRACE_SECONDS


@pytest.mark.long
@pytest.mark.needs("gcc", "postgresql", "redis", "sandbox")
@pytest.mark.parametrize("way", ["compose", "systemd"])
def test_the_command_lines_run_a_job_and_stop_cleanly(way, hub):  # noqa: F811
    """With this host's folders, servers and port in place of the files'."""
    port = servers.free_port()
    with servers.postgresql() as database, servers.redis_server() as broker:
        local = hub.settings | {"DATABASE_URL": database, "CELERY_BROKER_URL": broker}

        def line(role):
            start = STARTS[f"{way} {role}"]
            given = {name: text for name, text in start.environment.items() if text}
            return start.command[1:], {name: local.get(name, text) for name, text in given.items()}

        command, environment = line("worker")
        assert hub.run(*command, **environment).returncode == 2  # too early, so it is restarted
        health_check = COMPOSE["site"]["healthcheck"]["test"][2:]
        health_check = [sys.executable, *(part.replace("8000", str(port)) for part in health_check)]
        assert subprocess.run(health_check, capture_output=True).returncode

        (_, *flags), site_environment = line("site")
        hub.settings |= site_environment
        site = hub.serve(*flags, "--host=127.0.0.1", f"--port={port}", "--no-examples")
        subprocess.run(health_check, check=True)
        worker = hub.start(*command, **environment)
        job = hub.post("kernels/", **prefix_sum.as_json())["job"]
        assert hub.ended(job)["result"]["status"] == "ok"

        for process in (worker, site):
            children = descendants(process)
            process.terminate()
            assert process.wait(60) == 0
            assert all_ended(children)

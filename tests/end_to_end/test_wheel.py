"""Each way to install, in a new environment outside the checkout."""

import shutil
import subprocess
import sys
import zipfile

import httpx
import pytest

from kernelhub import __version__
from kernelhub.paths import ASSETS
from tests.deployment.files import build_context
from tests.support import prefix_sum
from tests.support.git import commit_all, git
from tests.support.model_server import fenced

pytestmark = [pytest.mark.long, pytest.mark.timeout(1200), pytest.mark.needs("gcc")]


def run(*command):
    subprocess.run(command, check=True)


def built(source, folder, *flags):
    run(sys.executable, "-m", "build", *flags, "--outdir", folder, source)
    (wheel,) = folder.glob("*.whl")
    return wheel


def files_in(wheel):
    with zipfile.ZipFile(wheel) as zipped:
        return {member.filename: member.CRC for member in zipped.infolist()}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that what is tested need not be committed yet."""
    folder = tmp_path_factory.mktemp("repository")
    names = git(ASSETS, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    for name in (name for name in names if (ASSETS / name).is_file()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ASSETS / name, folder / name)
    git(folder, "init")
    commit_all(folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """By way of the source distribution, as `build` makes it by default."""
    return built(repository, tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """One environment for all, since its dependencies take longest to install."""
    run(sys.executable, "-m", "venv", folder := tmp_path_factory.mktemp("elsewhere"))
    return folder / "bin"


def test_the_source_distribution_and_the_images_context_make_the_same_whole_wheel(
    repository, wheel, tmp_path
):
    (context := tmp_path / "context").mkdir()
    run("cp", "-r", *(repository / name for name in build_context()), context)
    assert files_in(built(context, tmp_path, "--wheel")) == files_in(wheel)
    code = git(repository, "ls-files", "kernelhub", "tasks").splitlines()
    assets = git(repository, "ls-files", "templates", "static", "fixtures").splitlines()
    packed = {name for name in files_in(wheel) if ".dist-info/" not in name}
    assert packed == {*code, *(f"kernelhub/{name}" for name in assets)}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_hub_runs_the_main_job(source, repository, wheel, programs, model_server, hub):
    pip = programs / "pip", "--quiet"
    run(*pip, "uninstall", "--yes", "kernelhub")
    package = wheel if source == "wheel" else f"git+{repository.as_uri()}"
    run(*pip, "install", "--constraint", ASSETS / "requirements.txt", package)

    hub.command = programs / "kernelhub"
    assert hub.run("--version").stdout == f"kernelhub {__version__}\n"
    made = hub.run("synthesize", "max", "--language", "cuda", "--no-judge", "--out", "max")
    assert made.returncode == 0, made.stderr
    model_server.script = [fenced(prefix_sum.FAST)]
    hub.serve()
    assert hub.get("kernels/")["count"] >= 8
    for path in ("accounts/login/", "static/kernelhub/site.css", "static/plotly/plotly.min.js"):
        assert httpx.get(f"{hub.url}/{path}").status_code == 200
    assert hub.ended(1)["result"]["status"] == "ok"
    for job in hub.get("jobs/?state=queued")["items"]:
        hub.post(f"jobs/{job['id']}/cancel/")

    hub.post("kernels/", **prefix_sum.as_json())
    options = {"rounds": 1, "candidates": 1}
    job = hub.post("jobs/", kind="optimize", kernel="prefix-sum", options=options)
    assert hub.ended(job["id"])["result"]["speedup"] > 5

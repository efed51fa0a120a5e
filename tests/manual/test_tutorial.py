"""The tutorial's own commands, read from its page."""

import os
import re
import shlex
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from kernelhub.cli.main import app
from tests.patch.applications import RUNNING_SUM
from tests.support.hub import Hub
from tests.support.model_server import fenced

pytestmark = pytest.mark.needs("gcc")
ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/tutorial.md").read_text().replace("\\\n", "")
_STEP = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(\w+))?", re.S)


def steps():
    """Each block of commands, with the status that the page shows under it."""
    return _STEP.findall(PAGE)


def check_outcome(home):
    patched = (home / "tutorial/smoother/src/filter.c").read_text()
    assert "sum += raw[clamp(i + RADIUS + 1, count)]" in patched
    shown = re.search(r"```toml\n(.*?)```", PAGE, re.S)[1]
    assert shown in (home / "tutorial/smooth/mep.toml").read_text()


def test_the_steps_that_need_no_model_or_hub(tmp_path, monkeypatch):
    """`kernelhub` runs in this process, where timings are brief."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(ROOT)
    for script, status in steps():
        if re.search("kernelhub (optimize|token)", script):
            continue
        for part in filter(None, re.split(r"^(kernelhub .*)\n", script, flags=re.M)):
            if part.startswith("kernelhub "):
                done = CliRunner().invoke(app, shlex.split(part)[1:], catch_exceptions=False)
                assert done.exit_code == (status == "wrong_result"), done.output
                assert done.stdout.startswith(status)
            else:
                said = subprocess.check_output(["bash", "-ec", f"{part}pwd"], text=True)
                monkeypatch.chdir(said.splitlines()[-1])
    check_outcome(tmp_path)


@pytest.mark.long
def test_every_step_in_a_shell_with_a_hub_and_a_scripted_model(tmp_path, model_server):
    model_server.script = lambda request: fenced(RUNNING_SUM)
    script = "".join(
        f"{block.rstrip()} || test $? = 1\n" if status == "wrong_result" else block
        for block, status in steps()
    )
    with closing(Hub(tmp_path)) as hub:
        hub.serve("--no-examples")
        # The page counts on the default port, and this hub has a free one.
        script = script.replace(
            "kernelhub submit", f"export KERNELHUB_URL={hub.url}\nkernelhub submit"
        )
        env = {"PATH": f"{hub.command.parent}:{os.environ['PATH']}", "HOME": str(tmp_path)}
        env |= model_server.environment | {"KERNELHUB_DATA_DIR": hub.settings["KERNELHUB_DATA_DIR"]}
        said = subprocess.check_output(["bash", "-ec", script], cwd=ROOT, env=env, text=True)
    assert said.splitlines()[-1].endswith("(measured)  sliding")
    assert (tmp_path / "tutorial/faster/best.toml").is_file()
    check_outcome(tmp_path)

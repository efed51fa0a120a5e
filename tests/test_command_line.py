import re
import subprocess
import sys

from typer.testing import CliRunner

from kernelhub import __version__
from kernelhub.cli.main import app

PRINT_HELP = """
import sys
before = set(sys.modules)
from kernelhub.cli.main import app
for command in sys.argv[1:]:
    assert app([*command.split(), "--help"], "kernelhub", standalone_mode=False) == 0
print(*{name.partition(".")[0] for name in sys.modules.keys() - before}, file=sys.stderr)
"""
SLOW = {"django", "celery", "numpy", "scipy", "sklearn", "openai", "httpx", "rich", "tree_sitter"}


def run(*arguments):
    return CliRunner().invoke(app, arguments)


def help_and_imports(*commands):
    done = subprocess.run(
        [sys.executable, "-c", PRINT_HELP, *commands], capture_output=True, text=True, check=True
    )
    return done.stdout, set(done.stderr.split())


def test_help_imports_nothing_slow():
    text, packages = help_and_imports("")
    assert "Run a hub:\n  serve " in text
    assert "typer" in packages
    assert not packages & {*SLOW, "pydantic"}


def test_each_listed_command_has_help_that_imports_nothing_slow():
    """Typer itself reads a command's arguments with pydantic."""
    commands = re.findall(r"^  ([a-z]+)  ", run("--help").stdout, re.M)
    commands.remove("manage")  # Its help is Django's.
    text, packages = help_and_imports(*commands)
    assert re.findall(r"^Usage: kernelhub ([a-z]+)", text, re.M) == commands
    assert not packages & SLOW


def test_the_version_is_printed():
    result = run("--version")
    assert (result.exit_code, result.stdout) == (0, f"kernelhub {__version__}\n")


def test_a_mistyped_command_gets_a_suggestion():
    result = run("jugde")
    assert result.exit_code == 2
    assert "Did you mean 'judge'?" in result.stderr

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.long
@pytest.mark.needs("postgresql")
@pytest.mark.timeout(1800)
def test_the_long_searches_for_a_500_find_none_on_postgresql_either():
    """It refuses other values than SQLite does, such as NUL and numbers too large for a column."""
    files = [Path(__file__).with_name(f"test_{name}.py") for name in ("schemathesis", "odd_values")]
    on_postgresql = [sys.executable, "-m", "tests.support.servers"]
    subprocess.run([*on_postgresql, sys.executable, "-m", "pytest", "-mlong", *files], check=True)

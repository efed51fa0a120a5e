"""The cost of backup, restore, and the move from SQLite to PostgreSQL.

python -m benchmarks.scale --data FOLDER    # makes a large hub, and keeps it
python -m benchmarks.move FOLDER URL
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="A SQLite hub's data folder.")
    parser.add_argument("url", help="Of an empty PostgreSQL database.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        file, dump = Path(scratch, "sqlite.backup"), Path(scratch, "postgresql.backup")
        _report("SQLite backup", "backup", file, options.folder)
        _report("SQLite restore", "restore", file, scratch)
        _report("move", "restore", file, scratch, options.url)
        _report("PostgreSQL backup", "backup", dump, scratch, options.url)


def _report(label: str, command: str, file: Path, folder: str, url: str = "") -> None:
    """CPU leaves out the server's. Memory counts the pages of a SQLite file that a hub maps."""
    started = time.monotonic()
    child = subprocess.Popen(
        [sys.executable, "-m", "kernelhub.cli", command, file],
        env=os.environ | {"KERNELHUB_DATA_DIR": folder, "DATABASE_URL": url},
        stdout=subprocess.DEVNULL,
    )
    _, status, used = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"the {label} failed")
    print(
        f"{label}: {time.monotonic() - started:.1f} s, "
        f"{used.ru_utime + used.ru_stime:.1f} s of CPU, {used.ru_maxrss / 1000:.0f} MB; "
        f"the file has {file.stat().st_size / 1e6:.0f} MB",
        flush=True,
    )


if __name__ == "__main__":
    main()

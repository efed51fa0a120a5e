"""How long the command takes to answer, in turn with a bare interpreter.

python -m benchmarks.start [--repeats 30]
"""

import argparse
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

_TARGET_SECONDS = 0.3
_KERNELHUB = str(Path(sys.executable).with_name("kernelhub"))
_COMMANDS = {
    "python -c pass": [sys.executable, "-c", "pass"],
    "kernelhub --help": [_KERNELHUB, "--help"],
    "kernelhub judge --help": [_KERNELHUB, "judge", "--help"],
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=30)
    repeats = parser.parse_args().repeats
    rounds = [[_seconds(command) for command in _COMMANDS.values()] for _ in range(repeats)]
    walls = []
    for name, runs in zip(_COMMANDS, zip(*rounds, strict=True), strict=True):
        wall, cpu = map(statistics.median, zip(*runs, strict=True))
        walls.append(wall)
        print(f"{name:<24}{1e3 * wall:5.0f} ms {1e3 * cpu:5.0f} ms of CPU {wall / walls[0]:5.1f}×")
    return int(max(walls) >= _TARGET_SECONDS)


def _seconds(command: list[str]) -> tuple[float, float]:
    """On the wall, and of CPU."""
    started, cpu_before = time.perf_counter(), _cpu_of_children()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started, _cpu_of_children() - cpu_before


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    sys.exit(main())

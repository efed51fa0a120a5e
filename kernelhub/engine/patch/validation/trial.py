"""Builds an application with and without a patch, runs the two in turn, and compares them."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kernelhub.engine.errors import BadRequest
from kernelhub.engine.patch.validation.copies import CommandFailed, Copy
from kernelhub.engine.patch.validation.outputs import Comparer, Output
from kernelhub.engine.patch.validation.report import LONGEST_TEXT, Recipe, Status, ValidationReport

_STDOUT = Output("standard output")
_POISON = b'\n#error "KernelHub is checking that this file is compiled"\n'


class _PatchFailed(Exception):
    def __init__(self, status: Status, message: str) -> None:
        super().__init__(message)
        self.status = status


class Trial:
    """What goes wrong without the patch is a BadRequest; with it, a report's status."""

    def __init__(self, recipe: Recipe, folder: Path, tell: Callable[[str], None]) -> None:
        self._recipe, self._folder, self._tell = recipe, folder.resolve(), tell
        self._comparer = Comparer(recipe)
        self._files = [Output.parse(text) for text in recipe.outputs]
        self._expected: dict[Output, Path] = {}

    def run(self, root: Path, patch: bytes, repeats: int, timeout: float) -> ValidationReport:
        if not (root := root.resolve()).is_dir():
            raise BadRequest(f"--root {root}: no such folder")
        if self._folder.is_relative_to(root):
            raise BadRequest(f"the copies would lie inside {root}; name another folder with --keep")
        self._tell(f"copying {root}")
        # Names of one length, since a path's length can change a program's speed.
        after = Copy(root, self._folder / "new", timeout)
        changed = after.apply(patch)
        before = Copy(root, self._folder / "old", timeout)
        self._prepare_baseline(before)
        self._check_that_it_compiles(after, changed)
        try:
            self._tell("building with the patch")
            self._build_patched(after)
            return self._report("ok", self._agreement(), **self._race(before, after, repeats))
        except _PatchFailed as failure:
            return self._report(failure.status, str(failure))

    def _report(self, status: Status, message: str, **times: Any) -> ValidationReport:
        return ValidationReport(
            status=status, message=message[:LONGEST_TEXT], recipe=self._recipe, **times
        )

    def _agreement(self) -> str:
        names = ", ".join(output.name for output in self._expected)
        return f"The same with the patch as without, in every run: {names}"

    def _prepare_baseline(self, before: Copy) -> None:
        self._tell("building and running without the patch")
        try:
            before.run(self._recipe.build)
            _, written = self._run_once(before)
        except CommandFailed as failure:
            raise BadRequest(f"without the patch, {failure}") from None
        for number, (output, path) in enumerate(written.items()):
            self._expected[output] = shutil.copyfile(path, self._folder / f"expected-{number}")
        if not any(map(self._comparer.has_content, self._expected.values())):
            raise BadRequest(
                "the run leaves nothing to compare; have it print its results, "
                "or name a file that it writes with --output"
            )

    def _check_that_it_compiles(self, after: Copy, changed: list[Path]) -> None:
        """A stale binary, or a build that reads the user's own tree, would pass any patch."""
        self._tell("checking that the build reads the patched files")
        contents = {path: path.read_bytes() for path in changed}
        for path, content in contents.items():
            path.write_bytes(content + _POISON)
        try:
            after.run(self._recipe.build)
            # OpenCL is compiled during the run.
            is_read = bool(self._difference(self._run_once(after)[1]))
        except CommandFailed:
            is_read = True
        for path, content in contents.items():
            path.write_bytes(content)
        if not is_read:
            names = ", ".join(str(path.relative_to(after.root)) for path in changed)
            raise BadRequest(
                f"the commands never compile the copy's {names}, so they cannot test the patch. "
                "Use relative paths and a clean build, such as `make -B` or `cmake --fresh`"
            )

    def _build_patched(self, after: Copy) -> None:
        try:
            after.run(self._recipe.build)
        except CommandFailed as failure:
            raise _PatchFailed("build_failed", f"With the patch, {failure}") from None

    def _race(self, before: Copy, after: Copy, repeats: int) -> dict[str, list[float]]:
        """Each goes first in turn, so that drift favours neither. Every run is compared."""
        times: dict[str, list[float]] = {"before_ms": [], "after_ms": []}
        sides = [("before_ms", self._run_baseline, before), ("after_ms", self._run_patched, after)]
        for turn in range(repeats):
            self._tell(f"running both, {turn + 1} of {repeats}")
            for name, run, copy in sides[:: -1 if turn % 2 else 1]:
                times[name].append(run(copy))
        return times

    def _run_baseline(self, before: Copy) -> float:
        try:
            milliseconds, written = self._run_once(before)
        except CommandFailed as failure:
            raise BadRequest(f"without the patch, {failure}") from None
        if difference := self._difference(written):
            raise BadRequest(
                f"two runs without the patch differ: {difference}. "
                "Skip such lines with --ignore PATTERN, or raise --rtol or --atol"
            )
        return milliseconds

    def _run_patched(self, after: Copy) -> float:
        try:
            milliseconds, written = self._run_once(after)
        except CommandFailed as failure:
            raise _PatchFailed("run_failed", f"With the patch, {failure}") from None
        if difference := self._difference(written):
            raise _PatchFailed("output_differs", f"The patch changes {difference}")
        return milliseconds

    def _run_once(self, copy: Copy) -> tuple[float, dict[Output, Path]]:
        files = {output: copy.root / output.name for output in self._files}
        for output, path in files.items():
            if path.is_dir() or not path.resolve().is_relative_to(copy.root):
                raise BadRequest(f"--output {output.name} is not a file inside the application")
            path.resolve().unlink(missing_ok=True)  # One left from an earlier run would agree.
        milliseconds = copy.run(self._recipe.run)
        if missing := [output.name for output, path in files.items() if not path.is_file()]:
            raise CommandFailed(f"`{self._recipe.run}` did not write {', '.join(missing)}")
        return milliseconds, ({_STDOUT: copy.stdout} if self._recipe.stdout else {}) | files

    def _difference(self, written: dict[Output, Path]) -> str:
        found = (self._comparer.difference(o, self._expected[o], p) for o, p in written.items())
        return next(filter(None, found), "")

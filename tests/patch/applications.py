"""Applications written inside a test, extracted for real but not run by the judge."""

import shutil
import subprocess
from pathlib import Path

from kernelhub.engine.extract.extraction import drafted
from kernelhub.engine.extract.on_disk import sources_at
from kernelhub.engine.extract.reading.program import Program
from kernelhub.engine.extract.request import Request
from kernelhub.engine.mep.folder import files_of_mep, write_files
from kernelhub.engine.mep.parse import parse_mep
from kernelhub.engine.patch.builder import build_patch
from kernelhub.engine.toml_text import toml_text
from tests.support.meps import make_variant

FIXTURES = Path(__file__).parents[2] / "fixtures" / "applications"
_UNITS = (".c", ".cpp", ".cu", ".hip", ".cl")

# The smoother's kernel in linear time: hundreds of times fewer additions.
RUNNING_SUM = """\
#define RADIUS 1500
#define WIDTH (2 * RADIUS + 1)

typedef double sample_t;

static inline int clamp(int index, int count) {
    return index < 0 ? 0 : index >= count ? count - 1 : index;
}

void smooth(const sample_t *raw, sample_t *smoothed, int count) {
    long double sum = 0;
    for (int offset = -RADIUS; offset <= RADIUS; offset++) sum += raw[clamp(offset, count)];
    for (int i = 0; i < count; i++) {
        smoothed[i] = sum / WIDTH;
        sum += (long double)raw[clamp(i + RADIUS + 1, count)] - raw[clamp(i - RADIUS, count)];
    }
}
"""


class App:
    def __init__(self, folder, files, *kernels):
        """`files` is a fixture's name, or each file's text or bytes."""
        self.root = folder / "app"
        if isinstance(files, str):
            shutil.copytree(FIXTURES / files, self.root)
        else:
            write_files(
                self.root, {n: t.encode() if isinstance(t, str) else t for n, t in files.items()}
            )
        self.units = sorted(path for path in self.root.rglob("*") if path.suffix in _UNITS)
        sources = sources_at(self.units, [*self.root.glob("include")], {}, self.root)
        draft = drafted(Program(sources), Request(kernels=kernels))
        assert not draft.gaps
        self.mep = parse_mep(draft.keys, draft.files.get)

    @property
    def source(self):
        return self.mep.original.source

    def keys(self):
        return self.mep.original.spec.keys_set()

    def variant(self, source=None, launch=None, **keys):
        """`launch` is a list of launches, or what to change in the only one."""
        own = self.keys() | keys
        if launch is not None:
            own["launch"] = launch if isinstance(launch, list) else [own["launch"][0] | launch]
        files = {"v.toml": toml_text(own), own["source"]: source or self.source}
        return make_variant(self.mep, files)

    def patch(self, *arguments, chosen=None, **keys):
        """Builds the patch, and applies it with git."""
        patch = build_patch(self.mep, self.variant(*arguments, **keys), chosen)
        print(
            patch.content.decode(errors="replace"), *patch.manual_edits, *patch.warnings, sep="\n"
        )
        subprocess.run(["git", "apply"], input=patch.content, cwd=self.root, check=True)
        return patch

    def text(self, name):
        return (self.root / name).read_text()

    def shell(self, command):
        return subprocess.run(command, shell=True, cwd=self.root, capture_output=True, text=True)

    def output(self):
        """Of a C or C++ application, built with warnings as errors."""
        compiler = "g++" if any(unit.suffix == ".cpp" for unit in self.units) else "gcc"
        units = " ".join(map(str, self.units))
        done = self.shell(f"{compiler} -Wall -Werror -fopenmp -Iinclude {units} -lm && ./a.out")
        assert done.returncode == 0, done.stderr
        return done.stdout

    def write_mep(self):
        write_files(folder := self.root.parent / "mep", files_of_mep(self.mep))
        return folder


def edited(text, *pairs):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text, old
        text = text.replace(old, new)
    return text

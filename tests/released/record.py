"""Records what this version stores and offers: `python -m tests.released.record`."""

import gzip
import tempfile
from pathlib import Path

from kernelhub import __version__
from kernelhub.engine.mep.bundle import load_bundle, pack
from kernelhub.paths import ASSETS, EXAMPLES
from tests.support.hub import Hub

FOLDER = Path(__file__).with_name(__version__)


def fill():
    """Runs inside the hub, where Django is set up."""
    from kernelhub.accounts.models import Project
    from kernelhub.catalog.services import submit_kernel
    from tests.hub.archives import content
    from tests.released.surface import surface

    project = content.fill(Project.objects.get())
    for mep in sorted(EXAMPLES.iterdir()):
        submit_kernel(project, load_bundle(mep), None)
    (FOLDER / "project.kernelhub.zip").write_bytes(content.exported(project))
    (FOLDER / "surface.txt").write_text("".join(f"{line}\n" for line in sorted(surface())))


def main():
    FOLDER.mkdir()  # What was released is never written anew.
    with tempfile.TemporaryDirectory() as folder:
        hub = Hub(Path(folder))
        script = "from tests.released.record import fill; fill()"
        for command in ("manage", "migrate"), ("manage", "shell", "-c", script), ("backup", "hub"):
            done = hub.run(*command, PYTHONPATH=str(ASSETS))
            assert done.returncode == 0, done.stderr
        (FOLDER / "hub.backup.gz").write_bytes(gzip.compress(Path(folder, "hub").read_bytes()))
    files = (file for file in sorted(EXAMPLES.rglob("*")) if file.is_file())
    meps = {str(file.relative_to(EXAMPLES)): file.read_bytes() for file in files}
    (FOLDER / "meps.zip").write_bytes(pack(meps))


if __name__ == "__main__":
    main()

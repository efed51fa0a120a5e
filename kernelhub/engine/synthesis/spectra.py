"""The library's spectra, and a user's beside them."""

import re
from pathlib import Path

from kernelhub.engine.errors import BadRequest, suggest
from kernelhub.engine.synthesis.functions import OWN_NAMES
from kernelhub.engine.synthesis.hierarchy import built_in
from kernelhub.engine.synthesis.language import Codelet, Spectrum, error
from kernelhub.engine.synthesis.lowering import Lowering
from kernelhub.engine.synthesis.parse import read_codelets
from kernelhub.engine.synthesis.plans import Choice, blamed

_LIBRARY = Path(__file__).with_name("library")
_LIBRARY_FILES = ("reduction", "scan", "matrix_vector", "kmeans", "dgemm")


def library_files() -> dict[str, str]:
    names = (f"{name}.codelets" for name in _LIBRARY_FILES)
    return {name: (_LIBRARY / name).read_text() for name in names}


def library() -> dict[str, Spectrum]:
    spectra: dict[str, Spectrum] = {}
    for name, text in library_files().items():
        read_codelets(text, name, spectra)
    return spectra


def read_spectrum(name: str = "", codelets: str = "", file: str = "codelets") -> Spectrum:
    """With no name, that of the first codelet. Each codelet is checked, even if none calls it."""
    spectra = dict(library())  # The library's codelets look up their calls in the original.
    added = read_codelets(codelets, file, spectra) if codelets.strip() else []
    for codelet in added:
        _check(codelet)
    if not name.strip() and not added:
        raise BadRequest(f"name a spectrum or give codelets{suggest('', spectra)}")
    return _named(name, spectra) if name.strip() else added[0].spectrum


def _named(name: str, spectra: dict[str, Spectrum]) -> Spectrum:
    """In any case, with or without hyphens, so `k-means` and `SpMV` will do."""

    def plain(word: str) -> str:
        return re.sub(r"[\s_-]", "", word).lower()

    loosely = {plain(known): spectrum for known, spectrum in spectra.items()}
    if not (spectrum := spectra.get(name) or loosely.get(plain(name))):
        raise BadRequest(f"unknown spectrum {name[:40]!r}{suggest(name, spectra)}")
    return spectrum


def _check(codelet: Codelet) -> None:
    """Translates it alone, with its calls left open."""
    spectrum, hierarchy = codelet.spectrum, built_in("openmp")
    if spectrum.name in OWN_NAMES:
        raise error(codelet.file, codelet.node, f"{spectrum.name!r} is a function of the language")
    level = next(at for at, level in enumerate(hierarchy.levels) if "vector" in level.computes)
    choice = Choice(codelet, 0, level) if codelet.kind == "compound" else Choice(codelet, level)
    with blamed(codelet):
        Lowering(spectrum, {(): choice}, hierarchy, spectrum.sizes[0])

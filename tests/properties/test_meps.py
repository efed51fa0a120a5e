"""`mep.toml`, variant files, data files and archives."""

import posixpath
import tomllib

import numpy as np
import tomlkit
from hypothesis import strategies as st

from kernelhub.engine.errors import FormatError
from kernelhub.engine.mep.bundle import Bundle, pack, parse_bundle, unpack
from kernelhub.engine.mep.folder import files_of_mep, files_of_variant
from kernelhub.engine.mep.parse import parse_mep, read_mep, read_variant
from kernelhub.engine.toml_text import toml_text
from tests.mep.samples import CALL, SOURCE, keys_with, npy, reader, variant_of
from tests.mep.test_archives import tar_of
from tests.properties.examples import (
    damaged_bytes,
    damaged_keys,
    damaged_text,
    for_all,
    read_or_refused,
)

FILES = {"original.cl": SOURCE, "w.npy": npy(np.arange(4.0))}
STEP = CALL | {"args": ["n", "y", "t", {"type": "int32", "value": "i"}, {"local": "4 * B"}]}
RICH = keys_with(
    {
        "format": 1,
        "valid": ["n > 1"],
        "sizes.m": {"value": 4, "range": [2, 8], "fixed": False},
        "args.x.fill": {"uniform": [0, "n"]},
        "args.w": {"type": "float64", "shape": [4], "role": "in", "fill": {"file": "w.npy"}},
        "args.p": {"type": "int32", "shape": ["m"], "role": "in", "fill": {"offsets": "n"}},
        "args.k": {"type": "uint8", "shape": ["m"], "role": "in", "fill": {"integers": [0, 9]}},
        "args.e": {"type": "int64", "shape": [2, 2], "role": "in", "fill": {"expr": "i0 + i1"}},
        "original.params": {"B": [64, 32], "T": ["float4"]},
        "original.restrictions": ["B < 100"],
        "original.defines": {"D": "B * n"},
        "original.flags": ["-cl-mad-enable"],
        "original.scratch": {"t": {"type": "float32", "shape": ["n"]}},
        "original.launch": [
            {"loop": {"var": "i", "from": 0, "to": "m"}, "swap": ["y", "t"], "launch": [STEP]}
        ],
    }
)
VALUES = [
    *("n", "B", "T", "y", "\0", "\x1b", "\ud800", "'text'", "n / 0", "-n", "2 ** 200", "T < 1"),
    *("(-1) ** 0.5", "min()", "i0 ** -1", "2 ** 70 * i0", "uniform(0)", "integers(1, 0)"),
    *("normal(0, -1)", "uniform(i0, 1e308 * 9)", "T if i0 else 1", "sqrt(-i0)", "-" * 400 + "n"),
    *("bool", "float16", "uint64", "inout", "cuda", "openmp", "w.npy", "original.cl", "mep.toml"),
    *(2, ["n", ["n"]], {"launch": 1}, {"launch": [1]}, {"local": "T"}),
]
MEP = parse_mep(RICH, reader(FILES))
WITHOUT_LAUNCHES = {key: value for key, value in RICH["original"].items() if key != "launch"}
PACKERS = [pack, *(lambda files, by=by: tar_of(files, by) for by in ("", "gz", "bz2", "xz"))]
PATHS = st.lists(st.sampled_from(["a", "b c", "é.h", "..", ".", "", "C:", ".git"]), min_size=1)


@for_all(150, 2000, keys=damaged_keys([RICH | {"description": "Scales."}], VALUES))
def test_any_keys_are_refused_or_make_an_mep_that_can_be_saved(keys):
    try:
        mep = parse_mep(keys, reader(FILES))
    except FormatError as error:
        assert str(error).encode().startswith(b"mep.toml: ")  # noqa: PT017
    else:
        assert read_mep(files_of_mep(mep).get).digest == mep.digest


@for_all(100, 1200, keys=damaged_keys([RICH["original"], WITHOUT_LAUNCHES], VALUES))
def test_any_keys_are_refused_or_make_a_variant_that_can_be_saved(keys):
    variant = None
    with read_or_refused(FormatError):
        variant = variant_of(MEP, keys)
    if variant:
        saved = read_variant(MEP, "original.toml", files_of_variant(variant, "original").get)
        assert saved.digest == variant.digest


@for_all(20, 500, text=st.text("a \0\t\n\r\x1b\x7f\x85\u2028é😀\"'\\#"))
def test_any_text_is_written_as_toml_that_reads_back(text):
    keys = {"description": text, "args": {"x": {"shape": [text]}}}
    assert tomllib.loads(toml_text(keys)) == keys


@for_all(60, 1200, text=damaged_text([tomlkit.dumps(RICH), files_of_mep(MEP)["mep.toml"].decode()]))
def test_damaged_toml_is_read_or_refused(text):
    with read_or_refused(FormatError):
        assert read_mep(reader(FILES | {"mep.toml": text})).spec.outputs


@for_all(40, 1000, content=damaged_bytes([FILES["w.npy"]]))
def test_a_damaged_data_file_is_read_or_refused(content):
    with read_or_refused(FormatError):
        assert parse_mep(RICH, reader(FILES | {"w.npy": content})).arrays["w.npy"].size == 4


@for_all(
    20,
    400,
    packer=st.sampled_from(PACKERS),
    top=st.sampled_from(["", "./", "scale/", "a/b c/", "scale\\"]),
    others=st.dictionaries(st.from_regex(r"(d/)?[a-cé]{1,3}\.h", fullmatch=True), st.binary()),
)
def test_any_kind_of_archive_gives_back_its_files(packer, top, others):
    files = Bundle(MEP).files() | others
    assert unpack(packer({top + name: data for name, data in files.items()}), "upload") == files


@for_all(
    20, 400, packer=st.sampled_from(PACKERS), names=st.lists(PATHS), mark=st.sampled_from("/\\")
)
def test_no_unpacked_name_leads_out_of_its_folder(packer, names, mark):
    for name in unpack(packer({mark.join([*name, "k.cu"]): b"" for name in names}), "sources"):
        assert posixpath.normpath(posixpath.join("/top", name)) == f"/top/{name}"


@for_all(60, 1500, content=damaged_bytes([packer(Bundle(MEP).files()) for packer in PACKERS]))
def test_a_damaged_archive_is_read_or_refused(content):
    with read_or_refused():
        assert parse_bundle(unpack(content, "upload")).mep.spec.outputs

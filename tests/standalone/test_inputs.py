"""The program's own generator, seen from inside a kernel and held against the MEP's fills."""

import numpy as np
import pytest

from kernelhub.engine.mep.fields import DATA_TYPES
from tests.mep.samples import npy
from tests.standalone.building import c_mep, make

pytestmark = pytest.mark.needs("gcc")

COUNT = 2000
STORED = np.arange(COUNT, dtype=np.int16)[::-1]
BUFFERS = {f"any_{name}": (name, None) for name in DATA_TYPES} | {
    "uniform": ("float32", '{ uniform = [0.5, "n / 1000"] }'),
    "halves": ("float16", "{ uniform = [-3, 1e-4] }"),
    "tiny_half": ("float16", "{ constant = 1e-6 }"),
    "whole": ("float64", "{ integers = [-2, 2] }"),
    "lowest": ("int64", '{ integers = ["-2**63", "1 - 2**63"] }'),
    "widest": ("uint64", '{ integers = [0, "2**64 - 1"] }'),
    "constant": ("int8", "{ constant = -7 }"),
    "offsets": ("int32", '{ offsets = "3 * n" }'),
    "formula": ("float64", '{ expr = "i0 + uniform(0, 0.5)" }'),
    "stored": ("int32", '{ file = "stored.npy" }'),
}
SCALARS = {"float16": 1.5, "float32": 0.1, "bool": 1, "int8": -128, "uint64": 2**63 + 1}
C_TYPES = ("_Float16", "float", "_Bool", "signed char", "unsigned long")


def recorder():
    """Its kernel appends each argument to a file of that name."""
    args = [
        f'{name} = {{ type = "{kind}", shape = ["n"], role = "in"'
        + (f", fill = {fill} }}" if fill else " }")
        for name, (kind, fill) in BUFFERS.items()
    ]
    args += [f'a_{kind} = {{ type = "{kind}", value = "{v}" }}' for kind, v in SCALARS.items()]
    scalars = dict(zip(SCALARS, C_TYPES, strict=True))
    taken = [f"void *{name}" for name in BUFFERS] + [f"{c} a_{k}" for k, c in scalars.items()]
    saved = [f'save("{n}", {n}, n * {np.dtype(k).itemsize});' for n, (k, _) in BUFFERS.items()]
    saved += [f'save("a_{kind}", &a_{kind}, sizeof a_{kind});' for kind in SCALARS]
    source = f"""#include <stdio.h>
        static void save(const char *name, void *data, int bytes) {{
            FILE *file = fopen(name, "ab"); fwrite(data, bytes, 1, file); fclose(file);
        }}
        void f(int n, {", ".join(taken)}, int *y) {{ {" ".join(saved)} y[0] = 1; }}"""
    args.append('y = { type = "int32", shape = ["n"], role = "out" }')
    return c_mep(args, source, COUNT, files={"stored.npy": npy(STORED)})


@pytest.fixture(scope="module")
def seen(bench):
    """By name: a row for each run, of which the first three are the original's draws."""
    bench.passes(recorder())
    assert make(bench.folder, "check", "SEED=2")[0] == 0
    buffers = {
        name: np.fromfile(bench.folder / name, kind).reshape(-1, COUNT)
        for name, (kind, _) in BUFFERS.items()
    }
    return buffers | {kind: np.fromfile(bench.folder / f"a_{kind}", kind) for kind in SCALARS}


def test_with_no_fill_floats_are_normal_and_integers_small(seen):
    for kind in DATA_TYPES:
        values = seen[f"any_{kind}"][:3].astype(np.float64)
        if kind.startswith("float"):
            assert (values.mean(), values.std()) == pytest.approx((0, 1), abs=0.06)
        else:
            bounds = {"b": (0, 1), "u": (0, 255), "i": (-100, 100)}[kind[0]]
            assert (values.min(), values.max()) == bounds


def test_stated_fills_are_covered_and_never_left(seen):
    assert 0.5 <= seen["uniform"].min() < 0.51 < 1.99 < seen["uniform"].max() <= 2
    assert -3 <= seen["halves"].min() < -2.99 < -0.01 < seen["halves"].max() <= np.float16(1e-4)
    assert set(seen["tiny_half"].flat) == {np.float16(1e-6)}
    assert set(seen["whole"].flat) == {-2, -1, 0, 1, 2}
    assert set(seen["lowest"].flat) == {-(2**63), 1 - 2**63}
    assert seen["widest"].min() < 2**58 < 2**64 - 2**58 < seen["widest"].max()
    assert set(seen["constant"].flat) == {-7}


def test_other_fills_come_from_data_files(seen):
    offsets = seen["offsets"][0]
    assert (offsets[0], offsets[-1], np.diff(offsets).min()) == (0, 3 * COUNT, 0)
    assert np.array_equal(np.floor(seen["formula"][0]), np.arange(COUNT))
    assert np.array_equal(seen["stored"][2], STORED)


def test_each_draw_and_each_seed_gives_other_inputs(seen):
    assert len({row.tobytes() for row in seen["formula"]}) == 3
    assert len({row.tobytes() for row in seen["uniform"]}) == 6


def test_scalars_arrive_exactly(seen):
    for kind, value in SCALARS.items():
        assert set(seen[kind]) == {np.dtype(kind).type(value)}

"""What is read from PTX and AMD assembly, against C's layout of the same parameters."""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import strategies as st

from kernelhub.engine.runners.child import amdgpu, ptx
from kernelhub.engine.runners.child.interface import Failure
from tests.properties.examples import for_all
from tests.support import tools

KINDS = {
    "buffer": ("float *", ctypes.c_void_p),
    "bool": ("bool", ctypes.c_bool),
    "int8": ("signed char", ctypes.c_int8),
    "uint16": ("unsigned short", ctypes.c_uint16),
    "int32": ("int", ctypes.c_int32),
    "int64": ("long long", ctypes.c_int64),
    "float32": ("float", ctypes.c_float),
    "float64": ("double", ctypes.c_double),
}
# Each name starts the next, so a reader that matches loosely takes the wrong kernel.
KERNELS = st.lists(st.lists(st.sampled_from([*KINDS]), max_size=6), min_size=3, max_size=6).map(
    lambda kernels: {"k" * (len(kernels) - at): kinds for at, kinds in enumerate(kernels)}
)


def assert_read_rightly(reader, kernels, assembly, log):
    for name, kinds in kernels.items():
        fields = [(f"p{at}", KINDS[kind][1]) for at, kind in enumerate(kinds)]
        layout = type("Layout", (ctypes.Structure,), {"_fields_": fields})
        offsets = reader.check_arguments({"name": name, "arguments": kinds}, name, assembly)
        assert offsets == [getattr(layout, field).offset for field, _ in fields]
        assert reader.resources(name, log)["shared_bytes"] == 256 * len(name)
        assert reader.variable_sizes(assembly)[f"table_{name}"] == 4 * len(name)
        with pytest.raises(Failure):
            reader.check_arguments({"name": name, "arguments": [*kinds, "int32"]}, name, assembly)


def compiled(kernels, command, prelude=""):
    source = prelude + "".join(
        f"__constant__ int table_{name}[{len(name)}];\n"
        f'extern "C" __global__ void {name}({", ".join(KINDS[kind][0] for kind in kinds)}) {{\n'
        f"  __shared__ volatile int s[{64 * len(name)}];\n"
        f"  s[threadIdx.x] = table_{name}[s[0]];\n}}\n"
        for name, kinds in kernels.items()
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.cu").write_text(source)
        done = subprocess.run([*command, "k.cu"], cwd=folder, capture_output=True, text=True)
        assert not done.returncode, done.stderr
        (assembly,) = (path for path in Path(folder).iterdir() if path.suffix in (".ptx", ".s"))
        return assembly.read_text(), done.stderr


@pytest.mark.needs("nvcc")
@for_all(2, 10, kernels=KERNELS)
def test_ptx_gives_each_kernels_offsets_and_resources(kernels):
    command = [tools.find("nvcc"), "--cubin", "--keep", "--ptxas-options=-v"]
    assert_read_rightly(ptx, kernels, *compiled(kernels, command))


@pytest.mark.needs("hipcc")
@for_all(2, 6, kernels=KERNELS)
def test_amd_assembly_gives_each_kernels_offsets_and_resources(kernels):
    command = ["env", "HIP_PLATFORM=amd", tools.find("hipcc"), "--offload-arch=gfx90a"]
    command += ["--cuda-device-only", "-S", "-xhip"]
    assembly, _ = compiled(kernels, command, "#include <hip/hip_runtime.h>\n")
    assert_read_rightly(amdgpu, kernels, assembly, assembly)

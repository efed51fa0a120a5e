"""Drafts that are compiled, run and repaired."""

import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from kernelhub.cli.main import app
from kernelhub.engine.extract import sizing
from kernelhub.engine.judge.judge import Judge
from kernelhub.engine.mep.folder import load_mep
from kernelhub.engine.mep.plan import arrays_of, total_bytes
from tests.extract.sources import cuda_app, proof
from tests.support.model_server import fenced

pytestmark = pytest.mark.needs("gcc", "g++")
SMALL = {"sizes.n": "64"}
SCALE = {
    "scale.c": """void scale(int n, float gain, const float *x, float *y) {
    #pragma omp parallel for
    for (int i = 0; i < n; i++) y[i] = gain * x[i];
}"""
}


def status_with(host, mep, old, new):
    assert old in mep.original.source
    files = {mep.original.spec.source: mep.original.source.replace(old, new)}
    with Judge(mep, host, device="cpu") as judge:
        return judge.judge(replace(mep.original, files=files)).status


def test_structs_and_constant_memory_reach_a_cuda_kernel(host):
    made = proof(
        host,
        """struct Body { float2 at; double mass; char flags[3]; };
        struct Setting { int count; float step; };
        __constant__ float pull[2];
        __constant__ int offset;
        __global__ void move(Body *bodies, Setting s) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < s.count) bodies[i].at.x += s.step * pull[offset] * bodies[i].mass;
        }
        int main() {
            int count = 300, one = 1;
            Body *bodies; cudaMalloc(&bodies, count * sizeof(Body));
            cudaMemcpyToSymbol(offset, &one, sizeof one);
            Setting s = {count, 0.5f};
            move<<<(count + 63) / 64, 64>>>(bodies, s);
        }""",
        answers={"sizes.count": "300"},
    )
    assert made.status == "ok", made.message
    mep = made.draft.mep()
    assert mep.spec.symbols == {"pull": "pull", "offset": "offset"}
    assert mep.spec.args["s"].value == {"count": "count", "step": 0.5}
    assert status_with(host, mep, "pull[offset]", "pull[0]") == "wrong_result"


def test_a_function_that_returns_its_result_and_reads_globals_gets_an_entry(host):
    source = """#include <stdlib.h>
    int n; float *data;
    double total(void) {
        double sum = 0;
        #pragma omp parallel for reduction(+ : sum)
        for (int i = 0; i < n; i++) sum += data[i] * data[i];
        return sum;
    }
    int main(int argc, char **argv) { n = atoi(argv[1]); data = malloc(4 * n); return total(); }"""
    made = proof(host, {"app.c": source}, answers=SMALL)
    assert made.status == "ok", made.message
    assert made.draft.spec.outputs == ["result"]
    assert status_with(host, made.draft.mep(), "i = 0", "i = 1") == "wrong_result"


def test_a_loop_with_no_remainder_is_held_to_multiples(host):
    source = "void k(int n, float *x) { for (int i = 0; i < n; i += 2) x[i + 1] = x[i]; }"
    made = proof(host, {"k.c": source}, "k", answers=SMALL | {"args.x.shape": "n"})
    assert (made.status, made.draft.spec.valid) == ("ok", ["n % 16 == 0"])


def test_a_stencil_that_leaves_its_edges_alone_keeps_its_time_steps(host):
    source = """void step(int n, const float *u, float *v) {
        for (int i = 1; i < n - 1; i++) v[i] = (u[i - 1] + u[i + 1]) / 2;
    }
    void run(int n) {
        float *u = malloc(4 * n), *v = malloc(4 * n);
        for (int t = 0; t < 6; t++) { step(n, u, v); float *w = u; u = v; v = w; }
    }"""
    spec = proof(host, {"a.c": source}, "step", answers=SMALL).draft.spec
    assert (spec.buffers["v"].role, spec.original.launch[0].loop.to) == ("inout", 6)


def test_a_factorisation_gets_a_dominant_matrix(host):
    source = """void lu(int n, float *a) {
        for (int k = 0; k < n; k++)
            for (int i = k + 1; i < n; i++) {
                a[i * n + k] /= a[k * n + k];
                for (int j = k + 1; j < n; j++) a[i * n + j] -= a[i * n + k] * a[k * n + j];
            }
    }"""
    made = proof(host, {"lu.c": source}, "lu", answers={"sizes.n": "128"})
    assert made.status == "ok", made.message
    assert "i0 == i1" in made.draft.spec.buffers["a"].fill.expr


@pytest.mark.long
def test_a_kernel_with_no_guard_is_held_to_whole_blocks(host):
    kernel = "__global__ void k(float *x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= 3; }"
    host_code = "float *x; cudaMalloc(&x, 4 * n); k<<<(n + 63) / 64, 64>>>(x);"
    made = proof(host, f"{kernel} void run(int n) {{ {host_code} }}", answers={"sizes.n": "1024"})
    assert (made.status, made.draft.spec.valid) == ("ok", ["n % 64 == 0"])


@pytest.mark.long
def test_a_read_past_the_edge_that_is_discarded_gets_padding(host):
    kernel = """__global__ void k(const float *x, float *y, int n) {
        int i = blockIdx.x * n + threadIdx.x + blockIdx.y * 32;
        if (threadIdx.x + blockIdx.y * 32 >= n) return;
        volatile float above = x[i - n];
        y[i] = blockIdx.x ? above + x[i] : x[i];
    }"""
    made = proof(host, cuda_app(kernel, "k<<<dim3(N, (N + 31) / 32), 32>>>(a, b, N);"))
    assert made.status == "ok", made.message
    assert made.draft.spec.buffers["x"].pad


@pytest.mark.long
def test_a_race_is_refused_with_its_line(host):
    kernel = "__global__ void k(float *x, float *y) { y[0] += x[threadIdx.x + N]; }"
    made = proof(host, cuda_app(kernel, "k<<<1, 64>>>(a, b);"))
    assert made.status == "refused"
    assert "original.cu:3" in made.message


def test_sizes_grow_until_the_kernel_can_be_timed_and_stop_at_the_limit(host, monkeypatch):
    monkeypatch.setattr(sizing, "SHORTEST_MS", 1e6)
    monkeypatch.setattr(sizing, "MOST_BYTES", 1 << 20)
    spec = proof(host, SCALE, answers={"args.gain.value": "2"}).draft.spec
    assert total_bytes(arrays_of(spec, spec.timed_sizes)) == 1 << 20


def test_an_application_too_large_to_run_is_halved_with_its_proportions():
    kernel = "__global__ void k(float *x, float *y) { x[blockIdx.x] = y[0]; }"
    made = proof(None, cuda_app(kernel, "k<<<N, 1>>>(a, b);", "#define N 80000"))
    assert (made.status, made.draft.spec.timed_sizes) == ("unchecked", {"N": 5000})
    assert "The application has N=80000" in made.draft.notes[0]


def test_a_model_fills_a_gap_as_data_and_is_shown_its_mistakes(host, model_server):
    replies = ['original.source = "other.c"', "args.gain.value = 0", "args.gain.value = 2.5"]
    model_server.script = [fenced(reply, language="toml") for reply in replies]
    made = proof(host, SCALE, answers=SMALL)
    assert (made.status, made.draft.spec.args["gain"].value) == ("ok", 2.5)
    assert "scripted supplied args.gain.value" in made.draft.notes[-1]
    asked = [request["messages"][-1]["content"] for request in model_server.requests]
    assert "`args.gain.value`" in asked[0]
    assert "original.source may not be changed" in asked[1]
    assert "same output for any input" in asked[2]


def test_a_model_is_not_asked_for_what_the_source_states(host, model_server):
    made = proof(host, SCALE, answers=SMALL | {"args.gain.value": "2"})
    assert (made.status, model_server.requests) == ("ok", [])


def test_the_question_stays_where_the_model_cannot_answer_it(host, model_server):
    model_server.script = lambda request: "I cannot tell."
    made = proof(host, SCALE, answers=SMALL)
    assert (made.status, list(made.draft.gaps)) == ("incomplete", ["args.gain.value"])


def test_the_command_lists_asks_and_never_overwrites_an_mep(tmp_path):
    (source := tmp_path / "scale.c").write_text(SCALE["scale.c"])

    def extract(*words):
        done = CliRunner().invoke(app, ["extract", str(source), *words, "--json"])
        return done.exit_code, json.loads(done.stdout)

    assert [kernel["name"] for kernel in extract()[1]["kernels"]] == ["scale"]
    words = ["--kernel", "scale", "--out", str(tmp_path / "mep"), "--set", "sizes.n=64"]
    assert extract(*words, "--set", "original.launch=1", "--set", "args.gain.value=1")[0] == 1
    code, result = extract(*words)
    assert (code, list(result["missing"])) == (1, ["args.gain.value"])
    code, result = extract(*words, "--set", "args.gain.value=-3")
    assert (code, result["status"]) == (0, "ok")
    assert load_mep(tmp_path / "mep").spec.timed_sizes == {"n": 64}
    assert "already holds an MEP" in extract(*words)[1]["message"]

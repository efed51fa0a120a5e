import gzip
import json
import math
from datetime import UTC, datetime

import pytest

from kernelhub.engine import limits
from kernelhub.engine.errors import BadRequest
from tests.imports.samples import GPU, cache, google, nvbench, nvbench_state, read, t4_result


def times(reading):
    return [result.time_ms for result in reading.results]


def test_a_cache_gives_its_names_sizes_samples_date_and_metrics():
    record = {"time": 2, "times": [1.5, 2.5], "GB/s": 7.5, "timestamp": "2024-03-01 12:00:00+01:00"}
    (result,) = read(cache(record)).results
    assert (result.kernel, result.variant, result.device) == ("add", "imported", GPU)
    assert (result.sizes, result.params) == ({"x": 4096, "y": 8}, {"block": 32})
    assert (result.time_ms, result.samples_ms, result.metrics) == (2, [1.5, 2.5], {"GB/s": 7.5})
    assert result.measured_at == datetime(2024, 3, 1, 11, tzinfo=UTC)


@pytest.mark.parametrize(
    ("record", "status"),
    [
        *[(time, "failed") for time in (0, -1, math.nan, math.inf, 1e20, None, True, "oops")],
        ("RuntimeFailedConfig", "failed"),
        ("CompilationFailedConfig", "compile_error"),
        ({"time": 1.0, "__error__": "CompilationFailedConfig"}, "compile_error"),
        ({"GFLOP/s": "InvalidConfig"}, "failed"),
        ({"time": 1.0, "energy": 1e20}, "failed"),
    ],
)
def test_every_mark_of_failure_gives_a_result_with_no_time(record, status):
    good, bad = read(cache(1.5, record, objective="energy")).results
    assert (good.status, bad.status, bad.time_ms) == ("ok", status, None)


def test_a_cache_cut_anywhere_gives_exactly_its_whole_records():
    records = [{"time": 1.25 + n, "extra": {"nested": 1}, "times": [1.25 + n]} for n in range(3)]
    text = cache(*records)
    ends = [text.index(f"[{record['time']}]}}") + len("[1.25]}") for record in records]
    for cut in range(ends[0], len(text) + 1):
        reading = read(text[:cut])
        whole = sum(end <= cut for end in ends)
        assert times(reading) == [1.25, 2.25, 3.25][:whole]
        assert len(reading.skipped) == bool(text[ends[whole - 1] : cut].strip(",}\n"))
    with pytest.raises(BadRequest, match="holds no results"):
        read(text[: ends[0] - 1])


def test_a_cut_gzip_gives_a_caches_whole_records_and_is_refused_for_other_files():
    packed = gzip.compress(cache(*range(1, 500)).encode())
    found = times(read(packed[: len(packed) // 2]))
    assert found == list(range(1, len(found) + 1))
    assert 100 < len(found) < 400
    with pytest.raises(BadRequest, match="cut short"):
        read(gzip.compress(b"time_ms\n" + b"1.25\n" * 500)[:-9])


def test_damage_in_the_middle_of_a_cache_is_refused_with_its_line():
    with pytest.raises(BadRequest, match="line 3"):
        read(cache(1, 2, 3).replace('"time": 2', '"time": ?'))


def test_a_time_is_kept_where_its_samples_contradict_it():
    reading = read(cache({"time": 50, "times": [0.5, 0.51]}, {"time": 50, "times": [49, 51]}))
    assert [(r.time_ms, r.samples_ms) for r in reading.results] == [(50, []), (50, [49, 51])]
    assert "contradicts its own samples" in reading.notes.lines()[0]


def test_keys_depend_on_neither_packing_nor_name_nor_the_records_around():
    keys = [result.key for result in read(cache(1, 2, 3)).results]
    again = read(gzip.compress(cache(1, 2, 4).encode()), "other.json.gz").results
    assert [result.key in keys for result in again] == [True, True, False]


def test_a_missing_device_is_asked_for_and_a_default_never_replaces_a_name():
    with pytest.raises(BadRequest, match=r"names no device\. Supply `device`"):
        read(cache(1, device_name=""))
    assert read(cache(1, device_name=""), default_device="X").results[0].device == "X"
    assert read(cache(1), default_device="X").results[0].device == GPU
    assert read(cache(1), device="X").results[0].device == "X"


def test_stated_sizes_replace_a_problem_size_or_pick_parameters():
    assert read(cache(1), sizes="M:64,N=2").results[0].sizes == {"M": 64, "N": 2}
    assert read(cache(1), sizes="x,block").results[0].sizes == {"x": 4096, "block": 32}
    with pytest.raises(BadRequest, match="did you mean 'block'"):
        read(cache(1), sizes="blok")


def test_names_become_valid_and_odd_values_become_text():
    record = {"time": 1, "block": [1, 2]}
    (result,) = read(cache(record, kernel_name="_ns::add<float, 4>")).results
    assert (result.kernel, result.params) == ("ns-add-float-4", {"block": "[1,2]"})


def test_t4_is_read_in_its_unit_and_trusts_invalidity_over_correctness():
    results = [
        t4_result(1, 2.0, times={"runtimes": [1.5, 2.5]}),
        t4_result(2, 3000, unit="microseconds"),
        t4_result(3, 1.0, "compile"),
        t4_result(4, 1e20),
        t4_result(5, 1.0, correctness=0),
        t4_result(6, None, measurements=[], times={"runtimes": [4, 6]}),
        t4_result(7, None, measurements=[]),
        "nonsense",
    ]
    document = {"metadata": {"timeunit": "miliseconds"}, "results": results}
    reading = read(document, "my conv.json.gz", device=GPU)
    assert times(reading) == [2, 3, None, None, None, 5]
    assert [r.status for r in reading.results[2:5]] == ["compile_error", "failed", "wrong_result"]
    assert (len(reading.skipped), reading.results[0].kernel) == (2, "my-conv")


def test_t4_with_no_unit_asks_for_one():
    document = {"results": [t4_result(1, 2.0)]}
    with pytest.raises(BadRequest, match="Supply `time_unit`"):
        read(document, device=GPU)
    assert times(read(document, device=GPU, time_unit="s")) == [2000]


def test_nvbench_gives_a_result_for_each_cache_mode_and_never_a_cpus_time():
    skipped = nvbench_state(is_skipped=True, skip_reason="Too large.", summaries=None)
    states = [nvbench_state(0, 0.002, 0.001), nvbench_state(1, 0.004), nvbench_state(), skipped]
    reading = read(nvbench(copy=states))
    assert [(r.device, r.cache_mode, r.time_ms) for r in reading.results] == [
        (GPU, "cold", 2),
        (GPU, "warm", 1),
        ("Other GPU", "cold", 4),
    ]
    first = reading.results[0]
    assert (first.sizes, first.params) == ({"Elements{io}": 2**20}, {"T": "F32", "BlockSize": 128})
    assert first.metrics == {"spread": 0.02}
    assert [line.partition(" (")[0] for line in reading.skipped.lines()] == [
        "It has no time on a GPU",
        "NVBench skipped it: Too large",
    ]


def test_early_nvbench_files_keep_their_states_by_name():
    state = {
        "device": 0,
        "axis_values": {"Elements": {"type": "int64", "value": 64}},
        "summaries": {"Average GPU Time (Cold)": {"value": {"type": "float64", "value": 0.5}}},
    }
    (result,) = read(nvbench(copy={"Device=0": state})).results
    assert (result.sizes, result.time_ms) == ({"Elements": 64}, 500)


def test_options_never_mix_devices_or_variants():
    document = nvbench(copy=[nvbench_state(0, 1)], move=[nvbench_state(1, 1)])
    named = [(r.kernel, r.variant) for r in read(document, kernel="one").results]
    assert named == [("one", "copy"), ("one", "move")]
    with pytest.raises(BadRequest, match="holds 2 devices"):
        read(document, device="X")
    with pytest.raises(BadRequest, match="several variants"):
        read(document, kernel="one", variant="v")


def test_a_google_benchmark_name_gives_the_variant_sizes_and_parameters():
    name = "ns::Sum<float, 4/2>/fast/8k/rows:8/block:64/iterations:5/manual_time/threads:2"
    (result,) = read(google((name, 1500, {"rows": 8.0, "Flops": 2.5})), device=GPU).results
    assert (result.kernel, result.variant) == ("ns-Sum", "ns::Sum<float, 4/2>/fast")
    assert (result.sizes, result.params) == ({"arg1": 8192, "rows": 8}, {"block": 64, "threads": 2})
    assert (result.time_ms, result.metrics) == (1.5, {"iterations": 10, "Flops": 2.5})


@pytest.mark.parametrize("is_old", [False, True])
def test_repetitions_are_samples_and_aggregates_are_no_results(is_old):
    def entry(name, time, aggregate=""):
        marks = {} if is_old else {"run_name": name, "aggregate_name": aggregate}
        return (f"{name}_{aggregate}" if aggregate else name, time, marks)

    runs = [entry("A/8", time) for time in (1000, 2000, 6000)]
    aggregates = [entry("A/8", 3000, "mean"), entry("A/8", 1, "stddev"), entry("A", 5, "BigO")]
    alone = [entry("B", 4000, "mean"), entry("B", 400, "stddev")]
    broken = [("C", 0, {"error_occurred": True, "error_message": "no memory"})]
    reading = read(google(*runs, *aggregates, *alone, *broken), device=GPU)
    a, b, c = reading.results
    assert (a.time_ms, a.samples_ms) == (2, [1, 2, 6])
    assert (b.time_ms, b.metrics["spread"]) == (4, 0.1)
    assert (c.status, c.message, len(reading.skipped)) == ("failed", "no memory", 1)


def test_reasons_are_grouped_and_bounded():
    states = [nvbench_state(is_skipped=True, skip_reason=f"{n // 3}") for n in range(300)]
    reading = read(nvbench(copy=[nvbench_state(0, 1), *states]))
    lines = reading.skipped.lines()
    assert (len(reading.skipped), len(lines)) == (300, 21)
    assert lines[0].endswith("and 2 more).")
    assert lines[-1] == "240 more, for other reasons."


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("IMPORT_BYTES", "unpacks to"), ("IMPORT_RESULTS", "results"), ("IMPORT_VALUES", "values")],
)
def test_a_file_past_a_limit_is_refused(monkeypatch, limit, cause):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(BadRequest, match=cause):
        read(gzip.compress(cache(1, 2, 3).encode()))


def mutations(value):
    """Each copy of a JSON value with one part replaced by something of another kind."""
    yield from (None, "x", -1, [1], {"a": 1})
    if isinstance(value, dict):
        yield from (value | {key: other} for key in value for other in mutations(value[key]))
    elif isinstance(value, list):
        yield from ([other] for other in mutations(value[0] if value else None))


@pytest.mark.parametrize(
    "document",
    [
        json.loads(cache({"time": 1, "times": [1], "timestamp": "2024-03-01"}, objective="time")),
        {"metadata": {"timeunit": "ms"}, "results": [t4_result(1, 2.0)]},
        nvbench(copy=[nvbench_state(0, 1)]),
        google(("A/8", 1, {"run_name": "A/8"})),
    ],
)
def test_a_value_of_the_wrong_kind_is_never_a_crash(document):
    for mutated in mutations(document):
        try:
            results = read(mutated, default_device=GPU).results
        except BadRequest:
            continue
        assert all((r.status == "ok") == bool(r.time_ms and r.time_ms > 0) for r in results)


@pytest.mark.parametrize("note", ["{", "}", '"}', "\\"])
def test_a_brace_in_text_does_not_confuse_a_cut_cache(note):
    text = cache({"time": 1, "note": note}, {"time": 2, "note": note})
    assert [result.time_ms for result in read(text[:-6]).results] == [1]


def test_an_axis_that_is_named_by_no_text_gets_a_name():
    axes = [{"name": float("nan"), "type": "string", "value": "F32"}]
    (result,) = read(nvbench(copy=[nvbench_state(cold=1, axis_values=axes)])).results
    assert result.params == {"nan": "F32"}

"""Kernel Tuner's caches, T4, NVBench, Google Benchmark and CSV."""

import csv
import gzip
import io
import json
import math
from datetime import UTC, datetime

import pytest
from hypothesis import strategies as st

from kernelhub.engine.errors import BadRequest
from kernelhub.engine.formats.csv_text import csv_pieces
from kernelhub.engine.formats.results import t4
from kernelhub.engine.formats.results.csv_writer import Layout
from kernelhub.engine.formats.results.model import CACHE_MODES, STATUSES, Result
from tests.imports.samples import (
    GEMM_CSV,
    GPU,
    cache,
    google,
    nvbench,
    nvbench_state,
    read,
    t4_result,
)
from tests.properties.examples import (
    damaged_bytes,
    damaged_keys,
    damaged_text,
    for_all,
    read_or_refused,
)

TIMES = st.integers(1, 10**7).map(lambda n: n / 16)
TEXT = st.text("ab 1.,;|\t\n\r\"'\\{}[]=+-@#%é", max_size=6)
VALUES = st.integers(-(2**63), 2**63) | st.booleans() | st.floats(-1e9, 1e9) | TEXT
STAMP = "2024-03-01 12:00:00+01:00"
DOCUMENTS = [
    json.loads(
        cache(
            {"time": 1.5, "times": [1, 2], "timestamp": STAMP, "GB/s": 3},
            "InvalidConfig",
            objective="time",
        )
    ),
    {
        "schema_version": "1.0.0",
        "metadata": {"timeunit": "ms", "kernel_name": "add"},
        "results": [t4_result(32, 2, times={"runtimes": [1, 3]}), t4_result(64, [1, 2], unit="us")],
    },
    json.loads(
        b"".join(
            t4.pieces(
                "add",
                [
                    (
                        Result(
                            sizes={"n": 4},
                            params={"b": 1},
                            cache_mode="cold",
                            time_ms=1,
                            environment={"driver": "1"},
                        ),
                        "imported",
                    )
                ],
            )
        )
    ),
    nvbench(copy=[nvbench_state(cold=0.002, batch=0.001)]),
    google(
        ("copy<int>/8/rows:2", 5, {}),
        ("copy<int>/8/rows:2", 6, {}),
        ("a_mean", 1, {}),
        ("a_stddev", 1, {}),
    ),
]
CSVS = [
    GEMM_CSV,
    "Runs\n\nkernel;size:n;param:b;Time (ms);status;date;run;samples_ms\n"
    'add;1.024;"x";1,5;ok;31.03.2025;1;1 2\nadd;1.024;"x";2,5 us;failed;2025-03-31;2;\nTotal;;;4\n',
]


@st.composite
def results(draw):
    time = draw(st.none() | TIMES)
    return Result(
        kernel="add",
        variant=draw(st.sampled_from(["fast", "sum", "=1+1", "a, b", "7"])),
        device=GPU,
        sizes=draw(st.dictionaries(st.sampled_from("MN"), st.integers(0, 10**17))),
        params=draw(st.dictionaries(st.sampled_from(["tile", "time", "a b"]), VALUES)),
        cache_mode=draw(st.sampled_from(CACHE_MODES)),
        status="ok" if time else draw(st.sampled_from(STATUSES[1:])),
        message="" if time else draw(TEXT).strip(),
        time_ms=time,
        samples_ms=draw(st.lists(TIMES, max_size=3)) if time else [],
        measured_at=datetime(2025, 3, 1, tzinfo=UTC),
        metrics=draw(st.dictionaries(st.just("gb_s"), TIMES)) if time else {},
    )


def assert_fit_to_store(reading):
    for result in reading.results:
        assert (result.status == "ok") == (result.time_ms is not None)
        assert all(0 < time < math.inf for time in [result.time_ms or 1, *result.samples_ms])
        assert all(type(size) is int and size >= 0 for size in result.sizes.values())
        assert all(0 < len(name) <= 200 for name in (result.kernel, result.variant, result.device))
        figures = [result.params, result.metrics, result.environment, result.message]
        assert "\\u0000" not in json.dumps(figures, allow_nan=False).replace("\\\\", "")
        assert all(isinstance(name, str) for name in [*result.params, *result.metrics])


@for_all(25, 300, stored=st.lists(results(), min_size=1, max_size=4))
def test_both_exports_read_back_as_the_same_results(stored):
    for number, result in enumerate(stored):
        result.key = f"job {number}"
    pairs = [(result, "measured") for result in stored]
    layout = Layout(["M", "N"], ["tile", "time", "a b"], ["gb_s"], [])
    assert read("".join(csv_pieces(layout.header, layout.rows(pairs)))).results == stored
    assert read(b"".join(t4.pieces("add", pairs))).results == stored


@for_all(
    4,
    60,
    records=st.lists(st.tuples(TIMES, TEXT), min_size=1, max_size=3),
    indent=st.sampled_from([None, 1]),
)
def test_every_prefix_of_a_cache_gives_its_whole_records(records, indent):
    entries = [{"time": time, "note": note, "more": {"a": [1]}} for time, note in records]
    text = json.dumps(json.loads(cache(*entries)), indent=indent)
    starts = [
        text.index(f'"{32 * n}": ') + len(f'"{32 * n}": ') for n in range(1, len(records) + 1)
    ]
    ends = [json.JSONDecoder().raw_decode(text, start)[1] for start in starts]
    for length in range(len(text) + 1):
        if whole := [time for (time, _), end in zip(records, ends, strict=True) if end <= length]:
            assert [result.time_ms for result in read(text[:length]).results] == whole
        else:
            with pytest.raises(BadRequest):
                read(text[:length])


@for_all(15, 300, times=st.lists(TIMES, min_size=1, max_size=4), packed=st.booleans())
def test_every_format_gives_the_same_times(times, packed):
    timed = list(enumerate(times))
    for text in [
        cache(*times),
        json.dumps({"results": [t4_result(n, time * 1000, unit="us") for n, time in timed]}),
        json.dumps(nvbench(add=[nvbench_state(cold=time / 1000) for time in times])),
        json.dumps(google(*((f"add/{n}", time * 1000, {}) for n, time in timed))),
        "block,time_ns\n" + "".join(f"{n},{time * 1e6}\n" for n, time in timed),
    ]:
        content = gzip.compress(text.encode()) if packed else text
        assert [result.time_ms for result in read(content, device=GPU).results] == times


@for_all(
    40,
    1000,
    rows=st.lists(
        st.tuples(st.integers(1, 10**6), st.sampled_from(["row", "a, b", "x;y"]), TIMES),
        min_size=1,
        max_size=4,
    ),
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    case=st.sampled_from([str, str.upper, str.title]),
    order=st.permutations(range(4)),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    above=st.sampled_from(["", "\ufeff", "Kernel times, March\n\n", "# made by hand\n"]),
    blank=st.sampled_from([[], [[]], [[""] * 4]]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_respelling_a_csv_changes_nothing(
    rows, separator, mark, case, order, ending, above, blank, quoting
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    table = [[case("gpu"), "M", "layout", case("time_ms")]]
    table += [[GPU, m, layout, f"{time:.4f}".replace(".", mark)] for m, layout, time in rows]
    for row in table:
        writer.writerows([[row[at] for at in order], *blank])
    found = read(above + text.getvalue()).results
    assert [(r.device, r.sizes, r.params, r.time_ms) for r in found] == [
        (GPU, {"M": m}, {"layout": layout}, time) for m, layout, time in rows
    ]


@for_all(150, 6000, document=damaged_keys(DOCUMENTS, ["us", "CompilationFailedConfig", 1e20, 1e-9]))
def test_damaged_json_is_refused_or_fit_to_store(document):
    with read_or_refused():
        assert_fit_to_store(read(json.dumps(document), default_device=GPU))


@for_all(100, 4000, text=damaged_text([*CSVS, cache(1, 2)], ["1,5 ms", "#N/A", "mean", "12/11/10"]))
def test_damaged_text_is_refused_or_fit_to_store(text):
    with read_or_refused():
        assert_fit_to_store(read(text, default_device=GPU))


@for_all(
    20,
    500,
    content=damaged_bytes([gzip.compress(t.encode(), mtime=0) for t in (GEMM_CSV, cache(1, 2))]),
)
def test_damaged_gzip_is_refused_or_gives_true_times(content):
    with read_or_refused():
        assert {r.time_ms for r in read(content).results} <= {1, 2, 1.2505, 0.90025, 2.5}

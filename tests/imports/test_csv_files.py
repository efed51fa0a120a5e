from datetime import UTC, datetime

import pytest

from kernelhub.engine.errors import BadRequest
from tests.imports.samples import GEMM_CSV, GPU
from tests.imports.samples import read as read_any

SEMICOLONS = GEMM_CSV.replace(",", ";")


def read(text, **options):
    return read_any(text, "gemm.csv", **{"default_device": GPU} | options)


def roles(text, **options):
    return {column["heading"]: column["role"] for column in read(text, **options).columns}


def times(text, **options):
    return [result.time_ms for result in read(text, **options).results]


def test_a_plain_table_needs_no_option():
    first = read_any(GEMM_CSV, "runs/gemm.csv").results[0]
    assert (first.kernel, first.device, first.time_ms) == ("gemm", GPU, 1.2505)
    assert (first.sizes, first.params) == ({"M": 1024, "N": 64}, {"tile": 16, "order": "row"})
    assert first.metrics == {"tflops": 1.5}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + GEMM_CSV.replace("\n", "\r\n"),
        GEMM_CSV.replace("\n", "\r"),
        GEMM_CSV.replace(",", "\t"),
        GEMM_CSV.replace(",", " , "),
        "sep=;\n" + SEMICOLONS.replace(".", ","),
        SEMICOLONS.replace(".", ",").replace("1024", "1.024").replace("1250", "1.250"),
        GEMM_CSV.replace("1024", '"1,024"').replace("1250.5", '"1,250.5"'),
        GEMM_CSV.replace(",16,", ",16.0,").replace("1024", "1.024E+03"),
        "GEMM timings, time in us\n,,,\n" + GEMM_CSV.replace("\n", ",,\n\n") + "Total,,,,,4650.75,",
        GEMM_CSV + "Average,5120,192,64,,1550.25,2\n",
        GEMM_CSV.replace("tflops\n", "tflops\n,-,-,-,,(us),-\n"),
        "# made by a script\n" + GEMM_CSV + GEMM_CSV.partition("\n")[0] + "\n# the end, at last",
        "".join(f",{line}\n" for line in GEMM_CSV.splitlines()),
        GEMM_CSV.replace("gpu,", "Device,").replace("time_us", "Time (µs)"),
        GEMM_CSV.replace("time_us,tflops\n", "time,tflops\n,,,,,us,\n"),
        GEMM_CSV.replace("time_us", "time").replace("0.5,", "0.5 us,").replace("900.25", "900.25us")
        .replace("2500", "2.5 ms"),
    ],
)  # fmt: skip
def test_a_table_as_spreadsheets_save_it_gives_the_same_results(text):
    reading = read(text)
    assert (reading.results, len(reading.skipped)) == (read(GEMM_CSV).results, 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GEMM_CSV.encode("utf-16"), "not UTF-8"),
        ("tile,Time (µs)\n1,2".encode("cp1252"), "not UTF-8"),
        (b"PK\x03\x04", "workbook"),
        ("tile,time_ms\n1,2,5\n", "line 2: it has more cells"),
        ("tile;time_ms\n1;1.234\n", "decimal mark or a thousands separator"),
        ('tile,time_ms\n1,"1,234"\n', "decimal mark or a thousands separator"),
        ("tile,time\n1,2\n", "Supply `time_unit`"),
        ("tile,score\n1,2\n", "supply `time_column`"),
        ("tile,ours_ms,theirs_ms\n1,2,3\n", "`time_column`: ours_ms, theirs_ms"),
        ("tile,tile,time_ms\n1,2,3\n", "would be the same param"),
        ("date,time_ms\n01/02/2024,1\n", "line 2: '01/02/2024' is no date"),
        ("status,time_ms\n0,1\n", "may mean success or failure"),
        ('tile,time_ms,name\n1,2,"open\n3,4,x\n', "line 2"),
        ("tile,time_ms\n", "holds no results"),
    ],
)
def test_what_cannot_be_read_safely_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadRequest, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("headings", "time_ms"),
    [
        ("time_s,x", 1500),
        ("TimeNs,x", 1.5e-6),
        ("us,gb_s", 0.0015),
        ("min_us,max_us", 0.0015),
        ("median_ms,mean_ms", 1.5),
        ("GPU Time (sec),CPU Time (sec)", 1500),
        ("runtime [ms],compile_ms", 1.5),
    ],
)
def test_the_time_column_is_found_by_its_heading(headings, time_ms):
    (result,) = read(f"tile,{headings}\n8,1.5,7\n").results
    assert result.time_ms == time_ms
    assert list(result.params) == (["tile", "x"] if headings.endswith(",x") else ["tile"])


def test_three_decimals_after_a_point_are_decimals_where_commas_separate():
    assert times("tile,time_ms\n1,99.392\n") == [99.392]


def test_options_say_what_columns_hold():
    text = "rows,impl2,BW,score,day,junk,t\n8,fast,4,3,2024-03-01,z,2\n"
    options = {"sizes": "Rows", "time_column": "T", "time_unit": "s", "ignore": "junk"}
    (result,) = read(text, columns="impl2:variant,score:metric,day:date", **options).results
    assert (result.sizes, result.params, result.variant) == ({"Rows": 8}, {"BW": 4}, "fast")
    assert (result.time_ms, result.metrics) == (2000, {"score": 3})
    assert result.measured_at == datetime(2024, 3, 1, tzinfo=UTC)
    assert roles(GEMM_CSV, params="order")["tile"] == "metric"
    assert roles(GEMM_CSV, sizes="M")["N"] == "param"
    with pytest.raises(BadRequest, match="`sizes`: there is no column 'K'"):
        read(GEMM_CSV, sizes="M,K")


def test_a_label_is_no_parameter_unless_it_tells_results_apart():
    text = "shape,gfx,M,time_ms\nqkv,gfx950,1,1\nout,gfx950,2,1\n"
    assert (roles(text)["shape"], roles(text)["gfx"]) == ("environment", "environment")
    text += "down,gfx942,2,1\n"
    assert (roles(text)["shape"], roles(text)["gfx"]) == ("param", "param")


def test_a_figure_that_never_repeats_is_no_parameter_whatever_its_heading():
    text = "alpha,mystery,time_ms\n" + "".join(f"0.{n % 2},{n}.37,1\n" for n in range(30))
    assert roles(text) == {"alpha": "param", "mystery": "metric", "time_ms": "time"}


def test_times_that_cannot_rank_are_failures_and_rows_that_cannot_be_read_are_skipped():
    cells = ["1.5", "0", "-2", "NaN", "inf", "1e20", "#DIV/0!", "out of memory", "", "1.2.3"]
    reading = read("M,tile,time_ns\n" + "".join(f"8,1,{cell}\n" for cell in cells) + "big,1,2\n")
    assert [result.status for result in reading.results] == ["ok"] + ["failed"] * 7
    assert [line.rpartition("(")[2] for line in reading.skipped.lines()] == [
        f"line {number})." for number in (10, 11, 12)
    ]


def test_a_failed_status_takes_the_time_away():
    text = "tile,status,correct,time_ms\n1,PASS,1,1\n2,FAILED,1,1\n3,timeout,,\n4,ok,FALSE,1\n"
    assert [(result.status, result.time_ms) for result in read(text).results] == [
        ("ok", 1),
        ("failed", None),
        ("timeout", None),
        ("wrong_result", None),
    ]


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-02-01", "2024-02-13"),
        ("01/02/2024", "13/02/2024"),
        ("2/1/24 0:00", "2/13/24 0:00"),
        ("01.02.2024", "13.02.2024"),
        ("1 Feb 2024", "13-Feb-24"),
        ("45323", "1707782400"),
    ],
)
def test_dates_are_read_in_the_order_that_their_column_shows(dates):
    results = read("date,commit,time_ms\n" + "".join(f"{d},1e5,1\n" for d in dates)).results
    assert [r.measured_at for r in results] == [datetime(2024, 2, d, tzinfo=UTC) for d in (1, 13)]
    assert results[0].environment == {"commit": "1e5"}


def test_a_last_row_that_was_cut_is_skipped():
    reading = read(GEMM_CSV[: GEMM_CSV.index("2500") + 2])
    assert (len(reading.results), len(reading.skipped)) == (2, 1)


def test_a_kernel_called_sum_is_no_total():
    assert times("kernel,tile,note,time_ms\nsum,8,,1\nmean,8,,2\nsum,,,3\nTotal,16,,3\n") == [1, 2]


@pytest.mark.parametrize(
    "text",
    [
        "BX,BY,time_ms\n8,8,1.5\n16,8,1.25\nMin,,1.25\nStdev,,0.17\nStd. dev:,,0.17\n",
        "BX,time_ms\n8,1.5\n16,1.25\nAverage,1.375\nTotal,2.75\nCount,2\n",
        "op,time_ms\nmin,1.5\nmax,1.25\n",
    ],
)
def test_a_spreadsheets_footer_is_no_configuration(text):
    assert times(text) == [1.5, 1.25]


def test_numbered_repeats_are_the_samples_of_one_result():
    text = "tile,Run,time_ms\n8,1,1\n16,1,2\n32,1,1\n8,2,1\n16,2,2\n32,2,error\n8,3,9\n"
    found = [(result.time_ms, result.samples_ms) for result in read(text).results]
    assert found == [(1, [1, 1, 9]), (2, [2, 2]), (None, [])]
    assert times("run,date,time_ms\n1,2025-01-01,1\n2,2025-01-02,2\n") == [1, 2]


def test_equal_rows_are_each_a_result():
    assert len({result.key for result in read("tile,time_ms\n1,2\n1,2\n1,2\n").results}) == 3


def test_kernels_that_come_to_share_a_name_stay_apart_as_variants():
    results = read("kernel,time_ms\nnaive,2\ntiled,1\n", kernel="gemm").results
    assert [(r.kernel, r.variant) for r in results] == [("gemm", "naive"), ("gemm", "tiled")]


def test_a_doubtful_time_before_its_unit_is_refused():
    with pytest.raises(BadRequest, match="'2,035' may hold a decimal mark"):
        read("tile;time\n16;2,035 us\n", device="GPU")

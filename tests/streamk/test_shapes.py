import pytest

from kernelhub.engine.errors import BadRequest
from kernelhub.engine.streamk.options import StreamKOptions
from kernelhub.engine.streamk.shapes import MOST_SHAPES, Shape, read_shapes

BOTH = [Shape(1760, 16, 2048), Shape(512, 8, 500_000, trans_a=True)]


@pytest.mark.parametrize(
    "text",
    [
        "1760x16x2048\n512x8x500000 TN",
        "1760 × 16 × 2048 NN, 512 X 8 X 500_000 tn",
        "# encoder\r\n- 1760, 16, 2048  # the gate\r\n\r\n- 512, 8, 500000, T, N\r\n",
        "[(1760, 16, 2048), (512, 8, 500000, 'T', 'N')]",
        "K=2048 M=1760 N=16\nm: 512, n: 8, k: 500000 TN",
        "M = 1760, N = 16, K = 2048\n{'m': 512, 'n': 8, 'k': 500000, 'TN'}",
        "1760x16x2048 1760x16x2048 512x8x500000TN",
        "gpu,M,N,K,trans_a,trans_b\nA,1760,16,2048,N,N\nA,512,8,500000,T,N\nB,1760,16,2048,N,N",
        "\ufeffModel;;;\r\n\r\nk;n;m;TransA\r\n2.048;16;1.760;FALSE\r\n500.000;8;512;TRUE\r\n;;;",
        'Size M,N,K,op(A)\n"1,760",16,"2,048",CUBLAS_OP_N\n512,8,"500,000",CUBLAS_OP_T',
        "M\tN\tK\ta_t\n1760.0\t16.0\t2048.0\t0\n512.0\t8.0\t5E+05\t1",
        "M     N   K       trans_a\n1760  16  2048    N\n512   8   500000  T",
        "layer,M,N,K,trans_a\ngate,1760,16,2048,N\nhead,512,8,500000,T\nTotal,2272,24,502048,",
        "M,N,K,trans_a\n1760,16,2048,N\n512,8,500000,T\nAverage,12,251024,",
        "M,N,K,Layout\n1760,16,2048,nn\n512,8,500000,TN",
        "M,N,K,a_layout,b_layout\n1760,16,2048,n,n\n512,8,500000,t,n",
        "M,N,K,layout,trans_a\n1760,16,2048,,N\n512,8,500000,TN,T",
        "M,N,K\n1760,16,2048,,\n512,8,500000,TN",
        "M,N,K,,\n1760,16,2048,N,N\n512,8,500000,T,N",
        "M N K\n1760 16 2048 # the gate\n512 8 500000 TN",
    ],
)
def test_shapes_are_read_as_people_type_or_save_them(text):
    assert read_shapes(text.encode()) == BOTH


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "there is no shape"),
        ("M,N,K\n", "there is no shape"),
        ("8x8x8\n64x64", "line 2: '64x64' is no shape"),
        ("8x64x64x64", "line 1: '8x64x64x64' is no shape"),
        ("8,64,64,64", "is no shape"),
        ("1,024x1,024x1,024", "is no shape"),
        ("0x8x8", "is no shape"),
        ("8x8x8.5", "is no shape"),
        ("m=1 m=2 k=3", "is no shape"),
        ("M,N,K\n8,8,8\n8,-8,8", "line 3: N is '-8', not a whole number"),
        ("M,N,K\n8,8,", "line 2: K is '', not a whole number"),
        ("M,N,K,trans_a\n8,8,8,maybe", "line 2: 'maybe' is no transposition"),
        ("M,N,K\n1,024,64,64", "line 2: '64' has no heading.*no thousands separators"),
        ("M,N,K,\n1,760,16,64", "line 2: '64' has no heading"),
        ("M,N,K,note\n1,024,64,64", "line 2: N is '024', a part of a number"),
        ("M,N,K\n8,8,8,T", "line 2: 'T' has no heading"),
        ("M,N,K,layout\n8,8,8,row-major", "line 2: 'row-major' is no layout"),
        ("M,N,K,layout,trans_a\n8,8,8,TN,N", "line 2: it states two different layouts"),
        ("PK\3\4\0", "is not UTF-8 text"),
    ],
)
def test_what_is_no_shape_is_named(text, cause):
    with pytest.raises(BadRequest, match=f"^mine.csv: .*{cause}"):
        read_shapes(text, "mine.csv")


def test_the_limit_counts_different_shapes():
    most = "".join(f"{m}x1x1\n" for m in range(1, MOST_SHAPES + 1))
    assert len(read_shapes(most * 2)) == MOST_SHAPES
    with pytest.raises(BadRequest, match="at most 1,000 different shapes"):
        read_shapes(f"{most}1x1x2")


@pytest.mark.parametrize(
    "given", [["1x2x3 NT"], "1x2x3 NT", [[1, 2, 3, "N", "T"]], "M,N,K,trans_b\n1,2,3,T"]
)
def test_a_column_major_call_swaps_m_with_n_and_a_with_b(given):
    options = StreamKOptions(shapes=given, column_major=True)
    assert options.shape_list == [Shape(2, 1, 3, trans_a=True)]
    assert StreamKOptions.model_validate(options.model_dump()) == options


def test_a_size_that_would_be_rounded_is_refused():
    with pytest.raises(BadRequest, match="K is '99999999999999999'"):
        read_shapes("M,N,K\n1,2,99999999999999999\n")

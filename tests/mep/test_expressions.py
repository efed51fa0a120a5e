import numpy as np
import pytest

from kernelhub.engine.mep.expressions import (
    ExpressionError,
    evaluate,
    evaluate_integer,
    evaluate_number,
    names_in,
)

SCOPE = {"n": 7, "m": -3, "T": "float4"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * n", 15),
        ("n / 2", 3.5),
        ("m // 2", -2),
        ("m % 2", 1),
        ("-2 ** 2", -4),
        ("0.5 ** 300", 0.5**300),
        ("1 << n", 128),
        ("n & (n - 1) == 0", False),
        ("2 ^ 10", 8),
        ("m < 0 < n < 7", False),
        ("n > 0 and m", -3),
        ("0 or n", 7),
        ("not n", False),
        ("(n > 0) + (m < 0)", 2),
        ("n < 0 and 1 // 0", False),
        ("1 if n else 1 // 0", 1),
        ("T == 'float4'", True),
        ("ceil_div(n, 2)", 4),
        ("ceil_div(8, 2)", 4),
        ("min(n, m, 0) + max(n, 9)", 6),
        ("floor(sqrt(n)) + ceil(log2(n)) + abs(m)", 8),
        ("  n +\n 1", 8),
    ],
)
def test_an_expression_has_pythons_meaning(text, expected):
    value = evaluate(text, SCOPE)
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("n.real", "may hold only"),
        ("[n][0]", "may hold only"),
        ("(lambda: 1)()", "may hold only"),
        ("min(n, key=abs)", "may hold only"),
        ("None", "may hold only"),
        ("open('x')", "unknown function 'open'"),
        ("ceildiv(n, 2)", "did you mean 'ceil_div'"),
        ("N", "did you mean 'n'"),
        ("n > 1 && m", "write and, or, not"),
        ("", "is not an expression"),
        ("n // 0", "by zero"),
        ("ceil_div(n)", "wrong arguments"),
        ("sqrt(m)", "cannot evaluate"),
        ("T * 1000", "can only be compared"),
        ("9 ** 9 ** 9", "too large"),
        ("1 << 10 ** 12", "too large"),
        ("1 + " * 300 + "1", "1000 characters"),
    ],
)
def test_anything_else_is_refused_with_its_cause(text, cause):
    with pytest.raises(ExpressionError, match=cause):
        evaluate(text, SCOPE)


@pytest.mark.parametrize(
    "text",
    [
        "(i > 1) + (i > 2)",
        "-(i > 1)",
        "1 < i <= 3",
        "i % 2 and i",
        "i % 2 or -1",
        "not i % 2",
        "i if i > 2 else -i",
        "min(i, 2, 3) + max(1, i)",
        "ceil_div(i, 2)",
        "0.5 ** (100 * i)",
    ],
)
def test_over_an_array_each_element_gets_what_it_would_get_alone(text):
    alone = [evaluate(text, {"i": i}) for i in range(6)]
    assert evaluate(text, {"i": np.arange(6)}).tolist() == alone


def test_a_whole_number_is_not_got_by_rounding():
    assert evaluate_integer("n / 7", SCOPE) == 1
    with pytest.raises(ExpressionError, match="divide with // or ceil_div"):
        evaluate_integer("n / 2", SCOPE)


@pytest.mark.parametrize("text", ["1e999", "T", "m ** 0.5"])
def test_a_number_is_finite_and_real(text):
    with pytest.raises(ExpressionError, match="not a finite number"):
        evaluate_number(text, SCOPE)


def test_a_function_is_not_among_the_names_read():
    assert names_in("max(n, min) + ceil_div(m, 2)") == {"n", "m", "min"}


def test_a_comment_ends_with_its_line():
    assert evaluate("n  # rows\n + 1", {"n": 4}) == 5


def test_deep_nesting_is_refused():
    with pytest.raises(ExpressionError, match="nested 100 deep"):
        evaluate("-" * 400 + "n < 3", {"n": 4})

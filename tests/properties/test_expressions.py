"""An MEP's expressions, against Python's own evaluation."""

import math

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from kernelhub.engine.mep.expressions import (
    ExpressionError,
    conditions_in,
    evaluate,
    evaluate_integer,
    functions_in,
    names_in,
)
from tests.properties.examples import damaged_text, for_all, read_or_refused

PYTHONS = {"ceil_div": lambda a, b: -(-a // b), "floor": math.floor, "ceil": math.ceil}
SCOPES = st.fixed_dictionaries({name: st.integers(-9, 9) for name in "mn"})
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]


def expressions(leaves, operators, forms):
    def longer(inner):
        joined = st.builds("{} {} {}".format, inner, st.sampled_from(operators), inner)
        return joined | st.builds(str.format, st.sampled_from(forms), inner, inner, inner)

    return st.recursive(st.sampled_from(leaves), longer, max_leaves=10)


FORMS = ["({})", "-{}", "(not {})", "abs({})", "min({}, {})", "max({}, {}, {})"]
FORMS += ["({} if {} else {})", "{} < {} <= {}"]
OPERATORS = ["+", "-", "*", "and", "or", *COMPARISONS]
WHOLE = expressions(["m", "n", "0", "1", "7"], OPERATORS, [*FORMS, "{} // 3", "{} % 4"])
ANY = expressions(
    ["m", "n", "0", "2", "1_000", "0x10", "0.5", "1e3", "True"],
    [*OPERATORS, "/", "//", "%", "&", "|", "^", ">>"],
    [*FORMS, "ceil_div({}, {})", "floor({})", "ceil({})", "({} ** 2)", "({} << 3)"],
)


@for_all(60, 1500, text=ANY, scope=SCOPES, space=st.sampled_from([" ", "\t", "\n ", " # so\n"]))
def test_an_expression_has_pythons_value_however_it_is_laid_out(text, scope, space):
    laid_out = text.replace(" ", space)
    try:
        expected = eval(f"({laid_out})", PYTHONS | scope)
    except (ArithmeticError, TypeError, ValueError):
        expected = ExpressionError
    try:
        found = evaluate(laid_out, scope)
    except ExpressionError:
        found = ExpressionError
    assert repr(found) == repr(expected)


@for_all(30, 700, text=WHOLE, scopes=st.lists(SCOPES, min_size=1, max_size=4))
def test_arrays_give_the_value_of_each_element(text, scopes):
    assume(names_in(text))
    arrays = {name: np.array([scope[name] for scope in scopes]) for name in "mn"}
    found = np.broadcast_to(evaluate(text, arrays), len(scopes))
    assert found.tolist() == [eval(text, {}, scope) for scope in scopes]


@for_all(30, 700, text=WHOLE, scope=SCOPES)
def test_a_rule_holds_when_all_its_conditions_do(text, scope):
    conditions = conditions_in(text)
    assert all(evaluate(part, scope) for part in conditions) == bool(eval(text, {}, scope))


@for_all(
    100,
    4000,
    text=damaged_text(
        ["ceil_div(n, 64) * 2 ** m if T == 'a' else sqrt(n) << 1", "0 < n < 9 and log2(m) > 1.5"],
        ["lambda", "n.real", "n[0]", "f'{n}'", "1j", "None", "**", "not " * 240, "-" * 400],
    ),
)
def test_a_damaged_expression_is_read_or_refused(text):
    with read_or_refused(ExpressionError):
        assert all(map(str.isidentifier, names_in(text) | functions_in(text)))
        for part in conditions_in(text):
            assert type(evaluate_integer(part, {"m": 3, "n": 5, "T": "a"})) is int

"""Expressions with Python's meaning, interpreted from the syntax tree and never executed."""

import ast
import functools
import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from kernelhub.engine import limits
from kernelhub.engine.errors import suggest

Value = bool | int | float | str
Functions = Mapping[str, Callable[..., Any]]

_WIDEST_INTEGER_BITS = 256
_DEEPEST = 100


class ExpressionError(ValueError):
    pass


def _extreme(of_scalars: Callable[..., Any], of_arrays: np.ufunc) -> Callable[..., Any]:
    def extreme(first: Any, *others: Any) -> Any:
        pick = of_arrays if _any_array(first, *others) else of_scalars
        return functools.reduce(pick, others, first)

    return extreme


FUNCTIONS: Functions = {
    "ceil_div": lambda a, b: -(-a // b),
    "min": _extreme(min, np.minimum),
    "max": _extreme(max, np.maximum),
    "abs": abs,
    "sqrt": lambda x: np.sqrt(x) if _any_array(x) else math.sqrt(x),
    "log2": lambda x: np.log2(x) if _any_array(x) else math.log2(x),
    "floor": lambda x: np.floor(x) if _any_array(x) else math.floor(x),
    "ceil": lambda x: np.ceil(x) if _any_array(x) else math.ceil(x),
}

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: lambda x: np.logical_not(x) if _any_array(x) else not x,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_SYNTAX = (
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.And, ast.Or, ast.Compare, ast.IfExp),
    *(ast.Call, ast.Name, ast.Load, ast.Constant, *_OPERATORS),
)


@functools.lru_cache(maxsize=4096)
def parse(text: str) -> ast.expr:
    if len(text) > limits.EXPRESSION_CHARACTERS:
        raise ExpressionError(f"an expression may have {limits.EXPRESSION_CHARACTERS} characters")
    try:
        tree = ast.parse(" ".join(re.sub("#.*", "", text).split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        hint = "; write and, or, not" if any(c in text for c in ("&&", "||", "!")) else ""
        raise ExpressionError(f"{text!r} is not an expression{hint}") from None
    for node in ast.walk(tree):
        if (
            not isinstance(node, _SYNTAX)
            or (isinstance(node, ast.Call) and not isinstance(node.func, ast.Name))
            or (isinstance(node, ast.Constant) and not isinstance(node.value, Value))
        ):
            raise ExpressionError(
                f"{text!r} may hold only names, numbers, arithmetic, comparisons and functions"
            )
    layer: list[ast.AST] = [tree]
    for _ in range(_DEEPEST):
        layer = [inner for node in layer for inner in ast.iter_child_nodes(node)]
    if layer:
        raise ExpressionError(f"an expression may be nested {_DEEPEST} deep")
    return tree


def names_in(expression: Value) -> set[str]:
    """The variables that an expression reads."""
    if not isinstance(expression, str):
        return set()
    nodes = list(ast.walk(parse(expression)))
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    return {node.id for node in nodes if isinstance(node, ast.Name) and node not in called}


def functions_in(expression: str) -> set[str]:
    return {ast.unparse(n.func) for n in ast.walk(parse(expression)) if isinstance(n, ast.Call)}


def conditions_in(expression: Value) -> list[Value]:
    """The parts that must all hold: `a < b < c and d` is `a < b`, `b < c` and `d`."""
    if not isinstance(expression, str):
        return [expression]
    tree = parse(expression)
    if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And):
        return [part for value in tree.values for part in conditions_in(ast.unparse(value))]
    if isinstance(tree, ast.Compare):
        links = zip([tree.left, *tree.comparators], tree.ops, tree.comparators, strict=False)
        return [ast.unparse(ast.Compare(left, [op], [right])) for left, op, right in links]
    return [expression]


def evaluate(expression: Value, scope: Mapping[str, Any], functions: Functions = FUNCTIONS) -> Any:
    """The expression's value. Names may stand for arrays, which makes it element-wise."""
    if not isinstance(expression, str):
        return expression
    tree = parse(expression)
    try:
        return _Interpreter(scope, functions).visit(tree)
    except ExpressionError:
        raise
    except (ArithmeticError, TypeError, ValueError, RecursionError) as error:
        cause = "wrong arguments" if isinstance(error, TypeError) else error
        raise ExpressionError(f"cannot evaluate {expression!r}: {cause}") from None


def evaluate_number(expression: Value, scope: Mapping[str, Any]) -> int | float:
    value = evaluate(expression, scope)
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise ExpressionError(f"{expression!r} is {value!r}, not a finite number")
    return value


def evaluate_integer(expression: Value, scope: Mapping[str, Any]) -> int:
    value = evaluate_number(expression, scope)
    if value != int(value):
        raise ExpressionError(
            f"{expression!r} is {value}, not a whole number; divide with // or ceil_div"
        )
    return int(value)


def _any_array(*values: Any) -> bool:
    return any(isinstance(value, np.ndarray) for value in values)


def _as_number(value: Any) -> Any:
    if isinstance(value, str):
        raise ExpressionError(f"{value!r} is text, which can only be compared")
    # NumPy adds booleans with "or"; Python counts them.
    return value.astype(np.int64) if _any_array(value) and value.dtype == bool else value


class _Interpreter(ast.NodeVisitor):
    def __init__(self, scope: Mapping[str, Any], functions: Functions) -> None:
        self.scope = scope
        self.functions = functions

    def visit_Constant(self, node: ast.Constant) -> Any:
        return _bounded(node.value)

    def visit_Name(self, node: ast.Name) -> Any:
        if node.id not in self.scope:
            raise ExpressionError(f"unknown name {node.id!r}{suggest(node.id, self.scope)}")
        return self.scope[node.id]

    def visit_Call(self, node: ast.Call) -> Any:
        name = ast.unparse(node.func)
        if name not in self.functions:
            raise ExpressionError(f"unknown function {name!r}{suggest(name, self.functions)}")
        return self.functions[name](*(_as_number(self.visit(arg)) for arg in node.args))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        return _OPERATORS[type(node.op)](_as_number(self.visit(node.operand)))

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        left, right = _as_number(self.visit(node.left)), _as_number(self.visit(node.right))
        grows = isinstance(node.op, ast.Pow | ast.LShift) and isinstance(left, int)
        if grows and isinstance(right, int) and right > _WIDEST_INTEGER_BITS:
            raise OverflowError("the result is too large")
        return _bounded(_OPERATORS[type(node.op)](left, right))

    def visit_Compare(self, node: ast.Compare) -> Any:
        left, holds = self.visit(node.left), True
        for comparison, operand in zip(node.ops, node.comparators, strict=True):
            right = self.visit(operand)
            holds = holds & _OPERATORS[type(comparison)](left, right)
            if holds is False:
                break
            left = right
        return holds

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        is_and = isinstance(node.op, ast.And)
        result = self.visit(node.values[0])
        for operand in node.values[1:]:
            if _any_array(result):
                result = np.where(result.astype(bool) == is_and, self.visit(operand), result)
            elif bool(result) == is_and:
                result = self.visit(operand)
        return result

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        test = self.visit(node.test)
        if _any_array(test):
            return np.where(test, self.visit(node.body), self.visit(node.orelse))
        return self.visit(node.body if test else node.orelse)


def _bounded(value: Any) -> Any:
    if isinstance(value, int) and value.bit_length() > _WIDEST_INTEGER_BITS:
        raise OverflowError("the result is too large")
    return value

"""C's literals, and the whole-number expressions of `#if`."""

import operator
import re
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from tree_sitter import Node

from kernelhub.engine.extract import algebra
from kernelhub.engine.extract.algebra import Expr
from kernelhub.engine.extract.reading.syntax import child, parse, text_of

_UNARY: dict[str, Callable[[int], int]] = {
    "+": operator.pos,
    "-": operator.neg,
    "~": operator.invert,
    "!": operator.not_,
}
_BINARY: dict[str, Callable[[int, int], int]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul},
    "/": lambda a, b: int(Fraction(a, b)),  # C rounds towards zero.
    "%": lambda a, b: a - b * int(Fraction(a, b)),
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{"<<": operator.lshift, ">>": operator.rshift, "==": operator.eq, "!=": operator.ne},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
}


def literal(text: str) -> Expr:
    text = text.replace("'", "").lower()
    try:
        if whole := re.fullmatch(r"([-+]?(?:0x[\da-f]+|0b[01]+|\d+))[ulz]*", text):
            is_octal = re.fullmatch(r"[-+]?0\d+", whole[1])
            return algebra.number(int(whole[1], 8 if is_octal else 0))
        text = text.rstrip("flh")
        return algebra.number(float.fromhex(text) if "x" in text else float(text))
    except (ValueError, OverflowError):
        return algebra.UNKNOWN


class _Integer(NamedTuple):
    """As the preprocessor has them: 64 bits wide."""

    value: int
    is_unsigned: bool = False


def integer_value(words: list[str]) -> int | None:
    root = parse(f"int value = ({' '.join(words)});")
    if root.has_error:
        return None
    try:
        return _value(child(child(root.named_children[0], "declarator"), "value")).value
    except (ValueError, ZeroDivisionError):
        return None


def _wrapped(value: int, is_unsigned: bool) -> _Integer:
    lowest = 0 if is_unsigned else -(2**63)
    return _Integer((value - lowest) % 2**64 + lowest, is_unsigned)


def _value(node: Node, is_used: bool = True) -> _Integer:
    """A part that is not used has a type, and may divide by zero."""
    parts, sign = node.named_children, text_of(node.child_by_field_name("operator"))
    match node.type:
        case "number_literal" if isinstance(value := literal(text_of(node)).constant, int):
            return _wrapped(value, "u" in text_of(node).lower() or value >= 2**63)
        case "char_literal" if len(text := text_of(node)) == 3:
            return _Integer(ord(text[1]))
        case "parenthesized_expression":
            return _value(parts[0], is_used)
        case "unary_expression" if sign in _UNARY:
            inner = _value(parts[0], is_used)
            return _wrapped(_UNARY[sign](inner.value), inner.is_unsigned and sign != "!")
        case "binary_expression" if sign in ("&&", "||"):
            first = bool(_value(parts[0], is_used).value)
            is_decided = first == (sign == "||")
            second = bool(_value(parts[1], is_used and not is_decided).value)
            return _Integer(int(first if is_decided else second))
        case "binary_expression" if sign in _BINARY:
            return _binary(sign, _value(parts[0], is_used), _value(parts[1], is_used), is_used)
        case "conditional_expression" if len(parts) == 3:
            holds = bool(_value(parts[0], is_used).value)
            then = _value(parts[1], is_used and holds)
            other = _value(parts[2], is_used and not holds)
            return _wrapped((then if holds else other).value, then.is_unsigned or other.is_unsigned)
    raise ValueError("not a whole number")


def _binary(sign: str, left: _Integer, right: _Integer, is_used: bool) -> _Integer:
    is_shift = sign in ("<<", ">>")
    is_unsigned = left.is_unsigned or (right.is_unsigned and not is_shift)
    a, b = (_wrapped(side.value, is_unsigned).value for side in (left, right))
    result = _BINARY[sign](a, min(b, 64) if is_shift else b) if is_used else _BINARY[sign](1, 1)
    return _Integer(int(result)) if isinstance(result, bool) else _wrapped(result, is_unsigned)

"""How a property is run, and the damage that it is run on."""

import copy
import re
from contextlib import contextmanager
from unittest import mock

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers

from kernelhub.engine.errors import BadRequest

SEEDED = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
ODD_TEXTS = [
    *("", " ", "\n", "\r", "\t", "\0", "\ufeff", "\x85", "\u2028", "é", "²", "٣", "İ", "😀"),
    *"\"'\\,;|#%-+.:=<>()[]{}*/",
    *("0", "-1", "1e999", "1e-999", "nan", "0x", "1,000", "9" * 30, "9" * 5000, "a" * 300),
    *("(" * 1100, "[" * 1100, "-" * 600, "a::" * 1100, "x" * 140_000),
]
ODD_VALUES = [
    *(None, True, 0, -1, 0.5, 2**63, 10**400, 1e308, 5e-324, float("inf"), float("nan")),
    *("", " ", "é", "²", "7", "1e999", "a" * 3000, [], [[]], [None], [1, "a"], {}, {"": {}}),
]
_WORD_OR_MARK = re.compile(r"\w+|\s+|.", re.DOTALL)


def for_all(few, many, **strategies):
    """Makes two tests of a property: one with few examples, and a long one with many."""

    def as_test(check):
        @pytest.mark.parametrize("count", [few, pytest.param(many, marks=pytest.mark.long)])
        def test(count):
            # Or the examples would depend on the constants in whichever modules are imported.
            with mock.patch.object(providers, "_get_local_constants", providers.Constants):
                settings(SEEDED, max_examples=count)(given(**strategies)(check))()

        return test

    return as_test


@contextmanager
def read_or_refused(refusal=BadRequest):
    """Any other exception fails the test, as does a refusal that cannot be shown."""
    try:
        yield
    except refusal as error:
        message = str(error).encode()
    else:
        return
    assert message.strip()


@st.composite
def damaged_text(draw, texts, words=()):
    """One of `texts` with some words cut, moved or replaced, or with its end lost."""
    parts = _WORD_OR_MARK.findall(draw(st.sampled_from(texts)))
    # Hypothesis would favour the first places.
    rng = draw(st.randoms(use_true_random=True))
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(parts))
        new = rng.choice(rng.choice([parts, ODD_TEXTS, words or parts]))
        parts[at] = rng.choice([new, new, parts[at] + new, ""])
    return "".join(parts[: rng.randrange(len(parts)) if rng.random() < 0.1 else None])


@st.composite
def damaged_keys(draw, documents, values=()):
    """One of `documents` with some values removed or replaced, at any depth."""
    document = [copy.deepcopy(draw(st.sampled_from(documents)))]
    rng = draw(st.randoms(use_true_random=True))
    for _ in range(rng.choice([1, 1, 2, 3])):
        places = list(_places_in(document))
        (holder, key), (other, other_key) = rng.choice(places), rng.choice(places)
        if holder is not document and rng.random() < 0.15:
            del holder[key]
        else:
            pool = rng.choice([ODD_VALUES, values or ODD_VALUES, [other[other_key]]])
            holder[key] = copy.deepcopy(rng.choice(pool))
    return document[0]


def _places_in(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places_in(value[key])


@st.composite
def damaged_bytes(draw, contents):
    content = bytearray(draw(st.sampled_from(contents)))
    rng = draw(st.randoms(use_true_random=True))
    for _ in range(rng.randint(1, 3)):
        at = rng.choice([at for at, byte in enumerate(content) if byte])  # A tar is mostly zeros.
        content[at] = rng.choice([rng.randrange(256), rng.choice(b"[]{}(),=.'\"\n-019\xff")])
    return bytes(content[: rng.choice([None, None, None, at])])

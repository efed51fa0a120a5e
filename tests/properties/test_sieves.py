"""A sieve as the hub stores it."""

import pytest
from hypothesis import strategies as st
from pydantic import ValidationError

from kernelhub.engine.sieve.building import build_sieve
from kernelhub.engine.sieve.sieve import Sieve
from kernelhub.engine.sieve.timings import Choice, Timing
from tests.properties.examples import for_all
from tests.sieve.made_up import by_m, timings_from

SIZE = st.integers(0, 64) | st.integers(0, 10**18 - 1)
SHAPES = st.tuples(SIZE, SIZE)
VALUES = st.integers() | st.booleans() | st.floats(-1e9, 1e9) | st.sampled_from(["16", "é", "true"])
CHOICES = st.builds(Choice, st.just("gemm"), st.dictionaries(st.just("tile"), VALUES))


def stored(sieve):
    return Sieve.model_validate_json(sieve.model_dump_json())


@for_all(10, 150, winners=st.dictionaries(SHAPES, CHOICES, min_size=1, max_size=7))
def test_a_stored_sieve_gives_each_shapes_winner(winners):
    timings = [Timing({"M": m, "N": n}, choice, 1.0) for (m, n), choice in winners.items()]
    sieve = stored(build_sieve(timings))
    for timing in timings:
        assert sieve.look_up(timing.sizes) == ([timing.choice], "profiled")


@for_all(
    2, 20, shapes=st.lists(SHAPES, min_size=24, max_size=40, unique=True), cut=st.floats(0, 0.999)
)
def test_storing_changes_no_answer_and_a_cut_file_is_refused(shapes, cut):
    sieve = build_sieve(timings_from(by_m, shapes[8:]))
    again, text = stored(sieve), sieve.model_dump_json()
    for m, n in shapes:
        assert repr(again.look_up({"M": m, "N": n})) == repr(sieve.look_up({"M": m, "N": n}))
    with pytest.raises(ValidationError):
        Sieve.model_validate_json(text[: int(cut * len(text))])

"""What people type: sizes, options that list columns, and search queries."""

import re

from hypothesis import strategies as st
from pydantic import ValidationError

from kernelhub.cli.options import sizes_from
from kernelhub.engine.formats.results.names import size_name
from kernelhub.engine.formats.results.options import ReadOptions
from kernelhub.results.sizes_text import format_sizes, parse_sizes
from kernelhub.search.excerpts import excerpts
from kernelhub.search.words import Words
from tests.properties.examples import damaged_text, for_all, read_or_refused

NUMBERS = st.integers(0, 10**18 - 1)
SIZES = st.dictionaries(st.sampled_from(["M", "n", "seq_len", "k2"]), NUMBERS, min_size=1)
WORDS = st.text(r"abAB_%.*[]^\-(éÉж", min_size=1, max_size=4)


@for_all(30, 500, sizes=st.dictionaries(st.text("Mn1 \t\n\x85,:=é²").map(size_name), NUMBERS))
def test_any_imported_sizes_survive_an_address(sizes):
    assert parse_sizes(format_sizes(sizes)) == sizes


@for_all(20, 300, sizes=SIZES, space=st.sampled_from(["", " ", "\t"]))
def test_sizes_read_alike_in_a_query_an_option_and_a_command(sizes, space):
    pairs = [f"{space}{name}{space}={space}{value}" for name, value in sizes.items()]
    text = ",".join(pairs)
    assert parse_sizes(text) == ReadOptions(sizes=text).size_values == sizes
    assert sizes_from([text]) == sizes_from(pairs) == sizes


@for_all(50, 1500, text=damaged_text(["M=64,N=128", "M:64, N:128"]))
def test_damaged_sizes_are_refused_or_read_in_full(text):
    with read_or_refused():
        for value in parse_sizes(text).values():
            assert re.search(rf"[:=]\s*0*{value}\s*(,|$)", text)
    with read_or_refused():
        assert all(size >= 0 for size in sizes_from([text]).values())


@for_all(30, 1000, text=damaged_text(["M,N", "M:64,N:128", "impl:variant,day:date", "2025-03-31"]))
def test_damaged_options_of_an_import_are_read_or_refused(text):
    for key in ("sizes", "columns", "params", "date", "time_unit"):
        with read_or_refused(ValidationError):
            assert all(heading for _, heading, _ in ReadOptions(**{key: text}).roles)


@for_all(
    40, 1000, words=st.lists(WORDS, min_size=1, max_size=4), line=st.lists(WORDS).map(" ".join)
)
def test_a_query_finds_its_words_as_plain_text_in_any_case(words, line):
    query = Words.of(" ".join(f'"{word}"' if len(word) % 2 else word for word in words))
    assert query.words == tuple(dict.fromkeys(words))
    held = [word.lower() in line.lower() for word in query.words]
    assert [bool(pattern.search(line)) for pattern in query.each] == held
    shown = excerpts({"k.cu": line[:200]}, query)
    assert [found.text for found in shown] == [line[:200].strip()] * bool(
        query.any.search(line[:200])
    )


@for_all(30, 1000, query=damaged_text(['tile "shared memory" “a b” x[i]']))
def test_any_query_is_refused_or_finds_itself(query):
    with read_or_refused():
        assert all(pattern.search(query) for pattern in Words.of(query).each)

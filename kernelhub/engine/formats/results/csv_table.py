"""Finds the table in a CSV, below any title, and how its numbers are written."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from kernelhub.engine import limits
from kernelhub.engine.errors import BadRequest, FormatError
from kernelhub.engine.formats.csv_text import unescaped
from kernelhub.engine.formats.results import csv_headings
from kernelhub.engine.formats.results.options import ReadOptions
from kernelhub.engine.formats.table import Row, Table, key_of

_SEPARATORS = ",;\t|"
_END = "\0"
_LINES_ABOVE = 100
_LINE_CHARACTERS = 100_000
_ROWS_SAMPLED = 5000
_OTHER_FILES = {
    b"PK\x03\x04": "a workbook or a zip, but no project's archive; save its sheet as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save its sheet as CSV",
    b"version https://git-lfs": "only a Git LFS pointer; `git lfs pull` fetches the file",
}


def table_in(content: bytes, options: ReadOptions) -> tuple[Table, str]:
    """With its separator. Its rows are all that have a filled cell, but for repeated headers."""
    text = io.StringIO(_decoded(content), newline="")
    above = list(islice(text, _LINES_ABOVE))
    index, separator = _header_in(above, options)
    text.seek(sum(map(len, above[:index])))
    rows = _rows(text, separator, index)
    header = next(rows).cells
    while header and not header[-1]:
        header.pop()
    if len(header) > limits.IMPORT_COLUMNS:
        raise BadRequest(f"the file has more than {limits.IMPORT_COLUMNS} columns")
    body = (row for row in rows if any(row.cells) and row.cells[: len(header)] != header)
    table = Table("", header, list(islice(body, limits.IMPORT_RESULTS + 1)))
    return table, separator


def decimal_mark(table: Table, separator: str, time: int, sizes: list[int]) -> str:
    """The times decide. Where they could be read both ways, the other columns do."""
    rows = table.rows[:: len(table.rows) // _ROWS_SAMPLED + 1]
    times = {cell for row in rows if re.search("[.,]", cell := csv_headings.bare(row[time]))}
    if times:
        with suppress(FormatError):
            return table.decimal_mark(times)
        if separator != ";" and not any("," in cell for cell in times):
            return "."
    cells = {cell for row in rows for cell in row.cells if re.search("[.,]", cell)} | times
    if not times and separator != ";" and not any("," in cell for cell in cells):
        return "."
    return table.decimal_mark(cells, (row[size] for row in rows for size in sizes))


def _decoded(content: bytes) -> str:
    for start, what in _OTHER_FILES.items():
        if content.startswith(start):
            raise BadRequest(f"the file is {what}")
    if len(content) > limits.IMPORT_CSV_BYTES:
        raise BadRequest(f"a CSV may hold {limits.IMPORT_CSV_BYTES >> 20} MiB; split it")
    if sum(content.count(mark.encode()) for mark in _SEPARATORS) > limits.IMPORT_VALUES // 2:
        raise BadRequest(f"a CSV may hold about {limits.IMPORT_VALUES // 2:,} cells; split it")
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := content.decode()):
            return text
    raise BadRequest("the file is not UTF-8 text; save it as CSV in UTF-8")


def _header_in(lines: list[str], options: ReadOptions) -> tuple[int, str]:
    """The line with a time's heading and the most other words, and its separator."""
    wanted = {key_of(heading) for _, heading, role in options.roles if role == "time"}
    best, found = (False, 0), None
    for index, line in enumerate(line[:_LINE_CHARACTERS] for line in lines):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            words = [cell for cell in cells if re.match(r"[\W\d]*[^\W\d]", cell[:80])]
            has_time = any(
                key_of(word) in wanted or csv_headings.time_rank(word) is not None
                for word in words[: limits.IMPORT_COLUMNS]
            )
            # A title may mention a time, but is one cell among rows of several.
            is_title = len(words) < 2 and any(
                mark in other for other in lines[index + 1 :] for mark in _SEPARATORS
            ) and separator not in line.strip().strip(separator)  # fmt: skip
            score = (has_time and not is_title, len(words))
            if score > best:
                best, found = score, (index, separator)
    if not found:
        raise BadRequest("the file has no line of headings" if lines else "the file is empty")
    return found


def _rows(text: io.StringIO, separator: str, lines_above: int) -> Iterator[Row]:
    # An open quote takes in all that follows, and so the mark of the end too.
    reader = csv.reader(chain(text, [_END]), delimiter=separator, skipinitialspace=True)
    start = lines_above + 1
    try:
        for cells in reader:
            if cells and cells[-1].endswith(_END):
                if cells == [_END]:
                    return
                raise csv.Error("a quote opens and never closes")
            yield Row(start, [unescaped(cell.strip()) for cell in cells])
            start = lines_above + reader.line_num + 1
    except csv.Error as error:
        raise BadRequest(f"line {start}: {error}") from None

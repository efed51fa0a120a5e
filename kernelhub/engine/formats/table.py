"""A table as tools and spreadsheets save it: any separator, title lines, either decimal mark."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from kernelhub.engine import limits
from kernelhub.engine.errors import FormatError
from kernelhub.engine.mep.model import Place

MOST_LINES = 500_000

_SEPARATORS = ",;\t|"
_REMARK = re.compile(r"==|#(?!N/A$|[A-Z/0]+[!?]$)")  # The exceptions are a spreadsheet's errors.
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(\d*|[1-9]\d{{0,2}}([{other}'’\s]\d{{2,3}})*[{other}'’\s]\d{{3}})"
        rf"([{mark}]\d*)?(?<=[\d{mark}])([eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    def __getitem__(self, column: int | None) -> str:
        """Empty where the table lacks the column, or the row stops short of it."""
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    file: str
    header: list[str]
    rows: list[Row]

    def column(self, pattern: str) -> int | None:
        """The first whose heading, in lower case with no spaces or punctuation, fits."""
        fitting = (i for i, title in enumerate(self.header) if re.fullmatch(pattern, key_of(title)))
        return next(fitting, None)

    def error(self, row: Row, cause: str) -> FormatError:
        return Place(self.file, f"line {row.line}").error(cause)

    def decimal_mark(self, cells: Iterable[str], whole: Iterable[str] = ()) -> str:
        """The mark under which most cells are numbers. Cells known to be `whole` settle a tie."""
        readings = {cell: (number(cell, "."), number(cell, ",")) for cell in set(cells)}
        lead = sum((point is not None) - (comma is not None) for point, comma in readings.values())
        lead = lead or sum(_is_whole(cell, ".") - _is_whole(cell, ",") for cell in set(whole))
        doubtful = {cell for cell, (point, comma) in readings.items() if point != comma}
        if doubtful and not lead:
            found = ((row, cell) for row in self.rows for cell in row.cells if cell in doubtful)
            # A number may have been taken from a longer cell, such as `1,250 ms`.
            row, cell = next(found, (None, min(doubtful)))
            raise Place(self.file, f"line {row.line}" if row else "").error(
                f"{cell!r} may hold a decimal mark or a thousands separator; "
                "save the file with no thousands separators and another number of decimals",
            )
        return "," if lead < 0 else "."


def key_of(title: str) -> str:
    return re.sub(r"[^\w%]|_", "", title.lower())


def number(cell: str, decimal_mark: str) -> float | None:
    text = cell.removesuffix("%").strip()
    if len(text) > 60 or not _NUMBERS[decimal_mark].fullmatch(text):
        return None
    try:
        value = float(re.sub(rf"[^\deE+{decimal_mark}-]", "", text).replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def lines_of(content: bytes, file: str) -> list[str]:
    if len(content) > limits.UPLOAD_BYTES:
        raise Place(file).error(f"is larger than {limits.UPLOAD_BYTES >> 20} MiB")
    if b"\0" in content:
        raise Place(file).error("is not UTF-8 text; save it as CSV in UTF-8")
    if max(content.count(b"\n"), content.count(b"\r")) > MOST_LINES:
        raise Place(file).error(f"has more than {MOST_LINES:,} lines")
    return list(io.StringIO(content.decode("utf-8-sig", "replace"), newline=None))


def find_table(lines: Sequence[str], file: str, columns: Sequence[str]) -> Table | None:
    """The first table that has all these columns, each a pattern as in `Table.column`."""
    for index, line in enumerate(lines):
        if not re.search(columns[0], key_of(line)):
            continue
        for separator in _SEPARATORS:
            header = next(_split([line], separator, file, index)).cells
            table = Table(file, header, [])
            if all(table.column(pattern) is not None for pattern in columns):
                table.rows.extend(
                    _body(header, _split(lines[index + 1 :], separator, file, index + 1))
                )
                return table
    return None


def _split(lines: Sequence[str], separator: str, file: str, lines_above: int) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield Row(lines_above + reader.line_num, [cell.strip() for cell in cells])
    except csv.Error as error:
        raise Place(file, f"line {lines_above + reader.line_num}").error(str(error)) from None


def _body(header: list[str], rows: Iterable[Row]) -> Iterator[Row]:
    """Without empty rows, remarks and repeats of the header, and up to the next table."""
    first = next(column for column, title in enumerate(header) if title)
    for position, row in enumerate(rows):
        filled = [cell for cell in row.cells if cell]
        if len(filled) < 2 and (row[first] or not filled):
            continue
        if row.cells == header or _REMARK.match(row[first]):
            continue
        if row[first] and not any(re.match(r"[+-]?[.,]?\d", cell) for cell in filled):
            if len(filled) > 3 and position:  # Right under the header, it holds units.
                return
            continue
        yield row


def _is_whole(cell: str, decimal_mark: str) -> bool:
    return (value := number(cell, decimal_mark)) is not None and value.is_integer()

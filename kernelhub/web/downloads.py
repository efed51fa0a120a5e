"""Files that are sent while they are written."""

from collections.abc import Iterable, Sequence

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from kernelhub.engine.formats.csv_text import csv_pieces

_ZIP = {"application/zip": {"schema": {"type": "string", "format": "binary"}}}
ZIP_RESPONSE = {"description": "A zip archive", "content": _ZIP}  # for a route's OpenAPI entry


def download(
    file_name: str, pieces: Iterable[str] | Iterable[bytes], content_type: str
) -> StreamingHttpResponse:
    disposition = content_disposition_header(True, " ".join(file_name.split()))
    headers = {"Content-Disposition": disposition}
    return StreamingHttpResponse(pieces, content_type=content_type, headers=headers)


def csv_download(
    file_name: str, header: Sequence[str], rows: Iterable[Iterable[object]]
) -> StreamingHttpResponse:
    """Text that a spreadsheet would run as a formula is escaped. None is an empty cell."""
    return download(file_name, csv_pieces(header, rows), "text/csv; charset=utf-8")

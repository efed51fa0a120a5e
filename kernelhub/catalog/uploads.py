"""Uploaded files, loose or in an archive, as contents by name."""

from collections.abc import Iterable

from django.core.files.uploadedfile import UploadedFile

from kernelhub.engine import limits
from kernelhub.engine.errors import BadRequest
from kernelhub.engine.mep import bundle


def read_uploads(uploads: Iterable[UploadedFile]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    room = limits.UPLOAD_BYTES
    for upload in uploads:
        name, content = upload.name or "upload", upload.read()
        is_archive = name.lower().endswith(bundle.ARCHIVE_SUFFIXES)
        own = bundle.unpack(content, name) if is_archive else {name: content}
        if (room := room - sum(map(len, own.values()))) < 0:
            raise BadRequest(f"the files unpack to over {limits.UPLOAD_BYTES >> 20} MiB together")
        files |= own
    return files

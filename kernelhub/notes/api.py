from datetime import datetime

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Path, Router, Schema, Status
from ninja.pagination import paginate
from pydantic import field_validator

from kernelhub.accounts.selectors import user_of
from kernelhub.catalog.selectors import get_kernel, variant_or_original
from kernelhub.engine.mep.fields import Prose, Table
from kernelhub.notes import services
from kernelhub.notes.models import LONGEST, Note
from kernelhub.notes.selectors import notes_for

router = Router(tags=["notes"])

_NOTES = "/kernels/{name}/notes/"
_NOTE = _NOTES + "{int:id}/"


class TextIn(Table):
    text: str = Field(max_length=LONGEST, description="Markdown")

    @field_validator("text")
    @classmethod
    def _is_text(cls, text: str) -> str:
        if not text.strip() or "\0" in text:
            raise ValueError("must hold some text, and no NUL character")
        return text


class NoteIn(TextIn):
    variant: int | Prose | None = Field(None, description="An id or name. Default: the kernel")


class NoteOut(Schema):
    id: int
    variant: int | None = Field(alias="variant_id")
    text: str
    author: str | None = Field(None, alias="created_by.username")
    created_at: datetime
    edited_at: datetime | None
    url: str = Field(alias="get_absolute_url", description="The path of its page")


@router.get(_NOTES, response=list[NoteOut])
@paginate
def list_notes(
    request: HttpRequest, project: Path[str], name: str, variant: str = ""
) -> QuerySet[Note]:
    """Those on the kernel and on its variants, newest first. `variant` is an id or name."""
    kernel = get_kernel(user := user_of(request), project, name)
    notes = notes_for(user).filter(kernel=kernel)
    return notes.filter(variant=variant_or_original(kernel, variant)) if variant else notes


@router.post(_NOTES, response={201: NoteOut})
def add_note(request: HttpRequest, project: Path[str], name: str, body: NoteIn) -> Status:
    kernel = get_kernel(user := user_of(request), project, name)
    variant = None if body.variant is None else variant_or_original(kernel, body.variant)
    return Status(201, services.add_note(user, kernel, variant, body.text))


@router.get(_NOTE, response=NoteOut)
def get_note(request: HttpRequest, project: Path[str], name: str, id: int) -> Note:
    kernel = get_kernel(user := user_of(request), project, name)
    return get_object_or_404(notes_for(user), kernel=kernel, pk=id)


@router.patch(_NOTE, response=NoteOut)
def edit_note(request: HttpRequest, project: Path[str], name: str, id: int, body: TextIn) -> Note:
    """Only its author may."""
    services.edit_note(user_of(request), note := get_note(request, project, name, id), body.text)
    return note


@router.delete(_NOTE, response={204: None})
def delete_note(request: HttpRequest, project: Path[str], name: str, id: int) -> Status:
    """Its author or a curator may."""
    services.delete_note(user_of(request), get_note(request, project, name, id))
    return Status(204, None)

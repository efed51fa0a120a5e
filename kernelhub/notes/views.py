from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from kernelhub.accounts.models import Role
from kernelhub.accounts.selectors import require, user_of
from kernelhub.catalog.models import Kernel, Variant
from kernelhub.catalog.selectors import get_kernel, get_revision, variant_to_read
from kernelhub.notes import services
from kernelhub.notes.forms import NoteForm
from kernelhub.notes.models import Note
from kernelhub.notes.selectors import notes_for
from kernelhub.web.forms import submitted
from kernelhub.web.paging import page_of

_NOTES_A_PAGE = 10


@login_required
def kernel_notes(request: HttpRequest, project: str, name: str) -> HttpResponse:
    """With those on its variants."""
    return _notes(request, get_kernel(user_of(request), project, name), None)


@login_required
def variant_notes(request: HttpRequest, variant_id: int) -> HttpResponse:
    variant = variant_to_read(user_of(request), variant_id)
    return _notes(request, variant.kernel, variant)


@login_required
def note_page(request: HttpRequest, note_id: int) -> HttpResponse:
    note = _note(request, note_id)
    return _tab(request, "notes/note.html", note.kernel, note.variant, note=note)


@login_required
def edit_note(request: HttpRequest, note_id: int) -> HttpResponse:
    services.require_author(user := user_of(request), note := _note(request, note_id))
    form = NoteForm(*submitted(request))
    form.initial = {"text": note.text}
    form.fields["text"].widget.attrs["rows"] = 16
    if form.is_valid() and "preview" not in request.POST:
        services.edit_note(user, note, form.cleaned_data["text"])
        return redirect(note)
    return _tab(request, "notes/edit.html", note.kernel, note.variant, note=note, form=form)


@login_required
@require_POST
def delete_note(request: HttpRequest, note_id: int) -> HttpResponse:
    services.delete_note(user_of(request), note := _note(request, note_id))
    messages.info(request, "The note is deleted.")
    return redirect(_place_of(note))


def _notes(request: HttpRequest, kernel: Kernel, variant: Variant | None) -> HttpResponse:
    user, form = user_of(request), NoteForm(*submitted(request))
    if form.is_bound:
        require(user, kernel.project, Role.CONTRIBUTOR)
    if form.is_valid() and "preview" not in request.POST:
        note = services.add_note(user, kernel, variant, form.cleaned_data["text"])
        return redirect(_place_of(note))
    notes = notes_for(user).filter(kernel=kernel)
    page = page_of(request, notes.filter(variant=variant) if variant else notes, _NOTES_A_PAGE)
    return _tab(request, "notes/notes.html", kernel, variant, page=page, form=form)


def _tab(
    request: HttpRequest, template: str, kernel: Kernel, variant: Variant | None, **shown: object
) -> HttpResponse:
    revision = variant.revision if variant else get_revision(kernel, request.GET.get("revision"))
    context = {"kernel": kernel, "revision": revision, "variant": variant}
    return render(request, template, context | shown)


def _place_of(note: Note) -> str:
    if note.variant:
        return f"{note.variant.get_absolute_url()}#notes"
    return reverse("kernel-notes", args=[note.project.slug, note.kernel.name])


def _note(request: HttpRequest, note_id: int) -> Note:
    return get_object_or_404(notes_for(user_of(request)), pk=note_id)

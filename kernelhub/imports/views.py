"""The pages that take result files, undo an import, and export a kernel."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from kernelhub.accounts.models import Role
from kernelhub.accounts.selectors import require, user_of
from kernelhub.catalog.selectors import get_kernel, get_revision
from kernelhub.engine import limits
from kernelhub.engine.errors import BadRequest
from kernelhub.engine.mep.model import Place
from kernelhub.engine.mep.parse import validate
from kernelhub.imports import exporting, services
from kernelhub.imports.forms import ImportForm, OptionsForm
from kernelhub.imports.selectors import imports_for
from kernelhub.imports.undoing import undo_import
from kernelhub.jobs.models import Job
from kernelhub.jobs.selectors import explained
from kernelhub.results.models import Ranking
from kernelhub.results.selectors import devices_of
from kernelhub.web.forms import submitted, writable_projects
from kernelhub.web.paging import page_of

_VARIANTS_OFFERED = 200


@login_required
def import_list(request: HttpRequest) -> HttpResponse:
    jobs = imports_for(user_of(request))
    page = page_of(request, jobs)
    context = {"page": page, "jobs": explained(page), "is_live": jobs.active().exists()}
    return render(request, "imports/imports.html", context)


@login_required
def new_import(request: HttpRequest) -> HttpResponse:
    """Its script sends one file at a time and asks for JSON. Without it, they come together."""
    is_posted = request.method == "POST"
    form = ImportForm(*submitted(request), projects=writable_projects(request))
    jobs = _queued(request, form) if form.is_valid() else []
    if is_posted and request.headers.get("Accept") == "application/json":
        errors = [
            error if name == "__all__" else f"{form[name].label}: {error}"
            for name in form.errors
            for error in form.errors[name]
        ]
        return JsonResponse({"pages": [job.get_absolute_url() for job in jobs], "errors": errors})
    if jobs and not form.errors:
        return redirect(jobs[0] if len(jobs) == 1 else "imports")
    return render(request, "imports/new.html", {"form": form, "most_bytes": limits.UPLOAD_BYTES})


def _queued(request: HttpRequest, form: ImportForm) -> list[Job]:
    project, files, jobs = form.cleaned_data["project"], request.FILES.getlist("files"), []
    if not files:
        form.add_error(None, "Choose a file or a folder.")
    for file in files:
        name = request.POST.get("path") or str(file.name)
        try:
            jobs.append(
                services.queue_import(project, name, file.read(), form.options, user_of(request))
            )
        except BadRequest as error:
            form.add_error(None, f"{name}: {error}")
    return jobs


@login_required
@require_POST
def import_again(request: HttpRequest, job_id: int) -> HttpResponse:
    user, form = user_of(request), OptionsForm(request.POST)
    job = get_object_or_404(imports_for(user), pk=job_id)
    require(user, job.project, Role.CONTRIBUTOR)
    if form.is_valid():
        return redirect(services.import_again(job, form.options, user))
    return render(request, "jobs/import.html", {"job": job, "form": form})


@login_required
@require_POST
def undo(request: HttpRequest, job_id: int) -> HttpResponse:
    user = user_of(request)
    return redirect(undo_import(get_object_or_404(imports_for(user), pk=job_id), user))


@login_required
def export_page(request: HttpRequest, project: str, name: str) -> HttpResponseBase:
    kernel = get_kernel(user_of(request), project, name)
    revision = get_revision(kernel, request.GET.get("revision"))
    if "format" in request.GET:
        try:
            given = {key: value for key, value in request.GET.dict().items() if value}
            return exporting.export(kernel, validate(exporting.ExportFilters, given, Place("")))
        except BadRequest as error:
            messages.error(request, str(error))
    context = {
        "kernel": kernel,
        "revision": revision,
        "devices": devices_of(revision),
        "variants": revision.variants.only("name", "revision")[:_VARIANTS_OFFERED],
        "cache_modes": Ranking.CacheMode.choices,
    }
    return render(request, "imports/export.html", context)

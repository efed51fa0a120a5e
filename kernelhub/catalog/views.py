"""The pages that show kernels and variants."""

import io
from collections.abc import Mapping

from django.contrib.auth.decorators import login_required
from django.core.paginator import Page
from django.db.models import Exists, OuterRef, QuerySet
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.text import slugify

from kernelhub.accounts.selectors import user_of
from kernelhub.catalog import selectors
from kernelhub.engine.mep import bundle, folder
from kernelhub.engine.mep.model import MEP_FILE
from kernelhub.engine.mep.wording import meanings_of
from kernelhub.engine.patterns.change import texts_of
from kernelhub.jobs import selectors as jobs
from kernelhub.results import leaders
from kernelhub.results import selectors as results
from kernelhub.results.models import Ranking, Series
from kernelhub.web import code
from kernelhub.web.paging import page_of

_RECENT_JOBS, _RECENT_MEASUREMENTS, _RANKINGS, _KERNELS = 6, 20, 6, 30


@login_required
def kernel_list(request: HttpRequest) -> HttpResponse:
    user, search = user_of(request), request.GET.get("q", "")
    page = page_of(request, selectors.kernels_for(user, search), _KERNELS)
    context = {
        "page": page,
        "search": search,
        "standings": leaders.standings(list(page)),
        "is_live": jobs.jobs_for(user).active().exists(),
    }
    return render(request, "catalog/kernels.html", context)


@login_required
def kernel_page(request: HttpRequest, project: str, name: str) -> HttpResponse:
    user = user_of(request)
    kernel = selectors.get_kernel(user, project, name)
    revision = selectors.get_revision(kernel, request.GET.get("revision"))
    its_jobs = jobs.jobs_for(user).filter(variant__revision=revision)
    active = jobs.explained(its_jobs.active())
    page = _page_of_rankings(request, leaders.rankings_in_order(revision))
    held = results.awaiting_review().filter(kernel=kernel, variant__revision=revision)
    unmeasured = revision.variants.filter(~Exists(Series.objects.filter(variant=OuterRef("pk"))))
    context = {
        "kernel": kernel,
        "revision": revision,
        "revision_numbers": kernel.revisions.values_list("number", flat=True),
        "page": page,
        "boards": leaders.boards(list(page)),
        "held": held[:_RECENT_JOBS],
        "unmeasured": unmeasured.defer("files", "keys")[:_RECENT_MEASUREMENTS],
        "runnable": jobs.languages_online(),
        "jobs": its_jobs[:_RECENT_JOBS],
        "active_jobs": active,
        "is_live": bool(active),
    }
    if revision.has_mep:
        context["arguments"] = meanings_of(revision.spec, revision.spec.timed_sizes).items()
        context["mep_lines"] = code.highlight(folder.mep_text(revision.spec), MEP_FILE)
    return render(request, "catalog/kernel.html", context)


@login_required
def variant_page(request: HttpRequest, variant_id: int) -> HttpResponse:
    user = user_of(request)
    variant = selectors.variant_to_read(user, variant_id)
    active = jobs.explained(jobs.jobs_for(user).filter(variant=variant).active())
    page = _page_of_rankings(request, leaders.rankings_in_order(variant.revision, variant))
    context = {
        "variant": variant,
        "ancestors": selectors.lineage(variant),
        "children": variant.children.only("name", "parent"),
        "candidate": variant.candidates.defer("record").first(),
        "page": page,
        "highlights": leaders.highlights(variant, list(page)),
        "compilations": variant.compilations.defer("assembly"),
        "history": results.in_full(results.history(variant)[:_RECENT_MEASUREMENTS]),
        "active_jobs": active,
        "is_live": bool(active),
    }
    if variant.has_source:
        texts = texts_of(variant.content, variant.content.spec.source)
        context["listings"] = {name: code.highlight(text, name) for name, text in texts.items()}
        context["diffs"] = variant.parent and code.diffs(variant.parent.content, variant.content)
    return render(request, "catalog/variant.html", context)


@login_required
def assembly_page(request: HttpRequest, variant_id: int, architecture: str) -> HttpResponse:
    variant = selectors.variant_to_read(user_of(request), variant_id)
    compilation = get_object_or_404(variant.compilations, architecture=architecture)
    context = {
        "variant": variant,
        "compilation": compilation,
        "compilations": variant.compilations.only("variant", "architecture"),
        "source": code.highlight(variant.content.source, variant.content.spec.source),
        "assembly": compilation.assembly
        and code.highlight(compilation.assembly, f"a.{compilation.assembly_title}"),
    }
    return render(request, "catalog/assembly.html", context)


@login_required
def download_kernel(request: HttpRequest, project: str, name: str) -> FileResponse:
    kernel = selectors.get_kernel(user_of(request), project, name)
    mep = selectors.get_revision(kernel, request.GET.get("revision")).mep
    return _zip_download(kernel.name, folder.files_of_mep(mep))


@login_required
def download_variant(request: HttpRequest, variant_id: int) -> FileResponse:
    variant = selectors.variant_to_read(user_of(request), variant_id)
    name = slugify(variant.name) or "variant"
    return _zip_download(name, folder.files_of_variant(variant.content, name))


def _zip_download(name: str, files: Mapping[str, bytes]) -> FileResponse:
    archive = bundle.pack({f"{name}/{file}": content for file, content in files.items()})
    return FileResponse(io.BytesIO(archive), as_attachment=True, filename=f"{name}.zip")


def _page_of_rankings(request: HttpRequest, rankings: QuerySet[Ranking]) -> Page:
    """To count them costs as much as to list their ids, which finds any page too."""
    page = page_of(request, list(rankings.values_list("pk", flat=True)), _RANKINGS)
    page.object_list = rankings.filter(pk__in=page.object_list)
    return page

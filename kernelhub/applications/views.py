"""A variant's patch, to read and to download."""

import io

from django.contrib.auth.decorators import login_required
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.text import slugify

from kernelhub.accounts.selectors import user_of
from kernelhub.applications import selectors
from kernelhub.catalog.models import Variant
from kernelhub.catalog.selectors import variant_to_read
from kernelhub.engine.errors import BadRequest
from kernelhub.engine.extract.reading.tokens import as_unicode
from kernelhub.engine.patch.model import Patch
from kernelhub.web import code


@login_required
def patch_page(request: HttpRequest, variant_id: int, download: bool = False) -> HttpResponseBase:
    """A download that leaves edits to the user shows them first."""
    variant = variant_to_read(user_of(request), variant_id)
    try:
        patch = selectors.patch_for(variant, ",".join(request.GET.getlist("params")))
    except BadRequest as error:
        context = {"variant": variant, "error": error}
        return render(request, "applications/patch.html", context, status=400)
    if download and patch.content and (patch.status == "complete" or "anyway" in request.GET):
        return patch_download(variant, patch)
    return _page(request, variant, patch)


def _page(request: HttpRequest, variant: Variant, patch: Patch) -> HttpResponse:
    context = {
        "variant": variant,
        "patch": patch,
        "file_name": file_name_of(variant),
        "verdict": selectors.standing_verdict(variant, patch.params),
        "choices": [(n, v, patch.params[n]) for n, v in variant.content.spec.params.items()],
        "diffs": [
            (name, code.diff(as_unicode(old), as_unicode(new), name))
            for name, (old, new) in patch.files.items()
        ],
    }
    return render(request, "applications/patch.html", context)


def file_name_of(variant: Variant) -> str:
    return f"{slugify(f'{variant.kernel.name}-{variant.name}')}.patch"


def patch_download(variant: Variant, patch: Patch) -> FileResponse:
    content, name = io.BytesIO(patch.content), file_name_of(variant)
    return FileResponse(content, as_attachment=True, filename=name, content_type="text/x-diff")

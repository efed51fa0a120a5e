"""A variant with its MEP as a stand-alone program: the page's download, and the REST route."""

import io

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import FileResponse, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils.text import slugify
from ninja import Path, Router

from kernelhub.accounts.selectors import user_of
from kernelhub.catalog import selectors
from kernelhub.catalog.api import get_variant
from kernelhub.catalog.models import Variant
from kernelhub.engine.errors import BadRequest
from kernelhub.engine.mep.bundle import pack
from kernelhub.engine.standalone.export import export
from kernelhub.results.sizes_text import parse_params, parse_sizes
from kernelhub.web.downloads import ZIP_RESPONSE

router = Router(tags=["kernels"])


@login_required
def download_standalone(request: HttpRequest, variant_id: int) -> HttpResponseBase:
    variant = selectors.variant_to_read(user_of(request), variant_id)
    try:
        return _archive(variant, request.GET.get("sizes", ""), request.GET.get("params", ""))
    except BadRequest as error:
        messages.error(request, f"It cannot be exported: {error}.")
        return redirect(variant)


@router.get(
    "/kernels/{name}/variants/{int:id}/standalone/",
    openapi_extra={"responses": {200: ZIP_RESPONSE}},
)
def get_standalone(
    request: HttpRequest, project: Path[str], name: str, id: int, sizes: str = "", params: str = ""
) -> FileResponse:
    """A program that `make check` builds and checks without KernelHub.

    `sizes` and `params`, such as `m:64,n:128`, replace the MEP's and the variant's own.
    """
    return _archive(get_variant(request, project, name, id), sizes, params)


def _archive(variant: Variant, sizes: str, params: str) -> FileResponse:
    files = export(variant.revision.mep, variant.content, parse_sizes(sizes), parse_params(params))
    folder = slugify(f"{variant.kernel.name} {variant.name} standalone")
    archive = pack({f"{folder}/{file}": content for file, content in files.items()})
    return FileResponse(io.BytesIO(archive), as_attachment=True, filename=f"{folder}.zip")

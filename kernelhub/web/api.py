"""The API's root: its routers, authentication and the shape of its errors."""

import functools
from dataclasses import asdict
from typing import Any

from django.core.exceptions import PermissionDenied, TooManyFilesSent
from django.http import Http404, HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParserError
from ninja import NinjaAPI
from ninja.errors import AuthenticationError

from kernelhub import __version__
from kernelhub.accounts import api as accounts
from kernelhub.applications import api as applications
from kernelhub.archives import api as archives
from kernelhub.catalog import api as catalog
from kernelhub.catalog import standalone_views
from kernelhub.catalog.schemas import KernelIn
from kernelhub.compare import api as compare
from kernelhub.engine.errors import BadRequest, FormatError
from kernelhub.engine.mep.model import Place
from kernelhub.engine.mep.parse import problem_of
from kernelhub.fleet import api as fleet
from kernelhub.history import api as history
from kernelhub.imports import api as imports
from kernelhub.jobs import api as jobs
from kernelhub.notes import api as notes
from kernelhub.occupancy import api as occupancy
from kernelhub.patterns import api as patterns
from kernelhub.predictions import api as predictions
from kernelhub.profiles import api as profiles
from kernelhub.results import api as results
from kernelhub.search import api as search
from kernelhub.shipping import api as shipping
from kernelhub.sieves import api as sieves
from kernelhub.sources import api as sources
from kernelhub.streamk import api as streamk
from kernelhub.synthesis import api as synthesis
from kernelhub.tuning import api as tuning


class Api(NinjaAPI):
    def get_openapi_schema(self, *, path_prefix: str | None = None, path_params: Any = None) -> Any:
        return self._schema_at(path_prefix or self.get_root_path(path_params or {}))

    @functools.cache  # noqa: B019 (The one instance lasts as long as the process.)
    def _schema_at(self, path_prefix: str) -> Any:
        # The kernel route reads its own body, since it takes archives too.
        body = KernelIn.model_json_schema(ref_template="#/components/schemas/{model}")
        schema = super().get_openapi_schema(path_prefix=path_prefix)
        schema["components"]["schemas"] |= body.pop("$defs") | {"KernelIn": body}
        return schema

    def validation_error_from_error_contexts(self, error_contexts: list[Any]) -> Any:
        """In the same words and shape as an MEP's errors."""
        problems = []
        for context in error_contexts:
            for detail in context.pydantic_validation_error.errors():
                detail["loc"] = detail["loc"][1:] or detail["loc"]  # Without the view's own name.
                problems.append(problem_of(detail, Place("")))
        return FormatError(*problems)


api = Api(
    title="KernelHub",
    version=__version__,
    urls_namespace="api",
    auth=accounts.TokenAuth(),
    description="Send `Authorization: Bearer TOKEN`; `kernelhub token USER` prints one. "
    "Bad input gets 400 with `detail`, and `problems` where a file and key are at fault.",
)
api.add_router("", accounts.router)
api.add_router("", results.router)
api.add_router("", fleet.router)
api.add_router("/projects/{project}", archives.router)
api.add_router("/projects/{project}", shipping.router)
api.add_router("/projects/{project}", imports.router)
api.add_router("/projects/{project}", history.router)
for app in (catalog, standalone_views, jobs, patterns, profiles, sources, applications):
    api.add_router("/projects/{project}", app.router)
for app in (occupancy, tuning, predictions, streamk, sieves, synthesis, notes):
    api.add_router("/projects/{project}", app.router)
api.add_router("", search.router)
api.add_router("/projects/{project}", compare.router)


@api.exception_handler(BadRequest)
def bad_request(request: HttpRequest, error: BadRequest) -> HttpResponse:
    problems = [asdict(problem) for problem in getattr(error, "problems", ())]
    return api.create_response(request, {"detail": str(error), "problems": problems}, status=400)


@api.exception_handler(MultiPartParserError)
@api.exception_handler(TooManyFilesSent)
def bad_upload(request: HttpRequest, error: Exception) -> HttpResponse:
    return bad_request(request, BadRequest(f"the upload cannot be read: {error}"))


@api.exception_handler(AuthenticationError)
def unauthorised(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    detail = "send a valid token as `Authorization: Bearer TOKEN`; `kernelhub token` makes one"
    response = api.create_response(request, {"detail": detail}, status=401)
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(PermissionDenied)
def forbidden(request: HttpRequest, error: PermissionDenied) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=403)


@api.exception_handler(Http404)
def not_found(request: HttpRequest, error: Http404) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=404)

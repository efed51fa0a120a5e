import logging
from collections.abc import Callable

from django.contrib.auth.models import AnonymousUser, User
from django.core.exceptions import TooManyFieldsSent, TooManyFilesSent
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.shortcuts import render
from django.urls import is_valid_path
from django.utils.deprecation import MiddlewareMixin

from kernelhub.accounts.selectors import user_of
from kernelhub.accounts.services import token_holder
from kernelhub.engine import limits
from kernelhub.engine.errors import BadRequest
from kernelhub.web.json_size import excess_in, is_json, is_utf8

Handler = Callable[[HttpRequest], HttpResponse]

logger = logging.getLogger(__name__)

_OUTAGE_STATES = ("08", "53", "57")  # PostgreSQL's: no connection, no resources, shutting down

# Plotly and the pages' bars set styles inline. Nothing runs a script that is not one of our files.
_CONTENT_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def set_content_policy(respond: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        response["Content-Security-Policy"] = _CONTENT_POLICY
        return response

    return middleware


def refuse_bad_requests(respond: Handler) -> Handler:
    """Turns away, before its body is read, a request that no view could serve."""

    def middleware(request: HttpRequest) -> HttpResponse:
        length = request.headers.get("Content-Length", "")
        if length.isdecimal() and int(length[:20]) > limits.UPLOAD_BYTES:
            return refusal(request, 413, f"A request may hold {limits.UPLOAD_BYTES >> 20} MiB.")
        if not length and "Transfer-Encoding" in request.headers:  # Django would read nothing.
            return refusal(request, 411, "Send the body with a Content-Length, not in chunks.")
        if "%00" in request.get_full_path():  # PostgreSQL cannot even look for it.
            return refusal(request, 400, "An address may not hold a NUL character.")
        if request.path.startswith("/api/") and not is_valid_path(request.path_info):
            has_twin = is_valid_path(f"{request.path_info}/")
            advice = "it ends with a slash" if has_twin else "/api/v1/docs lists them"
            return refusal(request, 404, f"There is no such route; {advice}.")
        return respond(request)

    return middleware


def caller_of(request: HttpRequest) -> User | None:
    if request.path.startswith("/api/"):
        return token_holder(request)
    return user_of(request) if request.user.is_authenticated else None


class ExplainLostDatabase(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        """Later middleware finds the caller too, and Django would answer its error with 500."""
        try:
            caller_of(request)
        except (OperationalError, InterfaceError) as error:
            return self.process_exception(request, error)
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not _is_outage(error):
            return None
        logger.warning("The database is unreachable: %s", str(error).partition("\n")[0])
        request.user = AnonymousUser()  # The page's frame would look up their projects.
        return refusal(request, 503, "The hub cannot reach its database. Try again soon.")


def _is_outage(error: Exception) -> bool:
    """These classes also hold a query's own faults, which are bugs."""
    is_a_bad_query = getattr(error.__cause__, "sqlite_errorname", "") == "SQLITE_ERROR"
    state = getattr(error.__cause__, "sqlstate", None)
    is_a_bad_query |= state is not None and not state.startswith(_OUTAGE_STATES)
    return isinstance(error, OperationalError | InterfaceError) and not is_a_bad_query


def refuse_bad_bodies(respond: Handler) -> Handler:
    """Only a known caller's body is read here. A route refuses anyone else's unread."""

    def middleware(request: HttpRequest) -> HttpResponse:
        return (caller_of(request) and _refusal_of_body(request)) or respond(request)

    return middleware


def _refusal_of_body(request: HttpRequest) -> HttpResponse | None:
    try:
        _ = request.GET, request.POST
    except TooManyFieldsSent:
        return refusal(request, 413, f"A form or a query may have {limits.FORM_FIELDS:,} fields.")
    except TooManyFilesSent:
        return refusal(request, 413, f"A request may hold {limits.FILES} files.")
    except MultiPartParserError as error:
        return refusal(request, 400, f"The upload cannot be read: {error}")
    if request.content_type == "multipart/form-data" or not is_json(request.body):
        return None
    if not is_utf8(request.body):
        return refusal(request, 400, "A JSON body must be encoded as UTF-8.")
    return refusal(request, 413, excess) if (excess := excess_in(request.body)) else None


class ExplainBadRequests(MiddlewareMixin):
    """A page answers a `BadRequest` as the API does: 400, with the cause."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return refusal(request, 400, str(error)) if isinstance(error, BadRequest) else None


def refusal(request: HttpRequest, status: int, detail: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": detail}, status=status)
    return render(request, "400.html", {"detail": detail}, status=status)

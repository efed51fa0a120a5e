from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import is_valid_path
from django.utils.deprecation import MiddlewareMixin

from kernelhub.engine import limits
from kernelhub.engine.errors import BadRequest

Handler = Callable[[HttpRequest], HttpResponse]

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


class ExplainBadRequests(MiddlewareMixin):
    """A page answers a `BadRequest` as the API does: 400, with the cause."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return refusal(request, 400, str(error)) if isinstance(error, BadRequest) else None


def refusal(request: HttpRequest, status: int, detail: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": detail}, status=status)
    return render(request, "400.html", {"detail": detail}, status=status)

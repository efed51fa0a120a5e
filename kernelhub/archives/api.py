from django.http import FileResponse, HttpRequest
from ninja import Path, Router

from kernelhub.archives.views import archive_response
from kernelhub.web.downloads import ZIP_RESPONSE

router = Router(tags=["imports"])


@router.get("/export/", openapi_extra={"responses": {200: ZIP_RESPONSE}})
def export_project(request: HttpRequest, project: Path[str]) -> FileResponse:
    """The whole project, which `imports/` takes back. Only a curator's holds the log."""
    return archive_response(request, project)

from django.http import HttpRequest, StreamingHttpResponse
from ninja import Path, Query, Router

from kernelhub.shipping.api import ShippingFilters, question_asked
from kernelhub.sieves import answers, files

router = Router(tags=["choices"])


@router.get("/kernels/{name}/choices/", response=answers.Choices)
def get_choices(
    request: HttpRequest, project: Path[str], name: str, filters: Query[ShippingFilters]
) -> answers.Choices:
    """What the sieve leaves, best first: the winner at profiled sizes, or else a prediction.

    `device` and `sizes` may be left out where there is only one. An MEP's sizes are the default.
    """
    return answers.choices_for(question_asked(request, project, name, filters))


@router.get("/kernels/{name}/choices/header/")
def get_choices_header(
    request: HttpRequest, project: Path[str], name: str, filters: Query[ShippingFilters]
) -> StreamingHttpResponse:
    """One device's sieve as a C header, which answers at any sizes."""
    return files.header_file(question_asked(request, project, name, filters))

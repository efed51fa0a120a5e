from django.http import HttpRequest, StreamingHttpResponse
from ninja import Field, Path, Query, Router, Schema

from kernelhub.accounts.selectors import user_of
from kernelhub.catalog.selectors import get_kernel
from kernelhub.engine.formats.best_table import Answer, BestTable
from kernelhub.shipping import files, selectors

router = Router(tags=["best"])


class ShippingFilters(Schema):
    device: str = Field("", description="A name, or a part of one")
    sizes: str = Field("", description="Such as M:64,N:128")
    variant: str = Field("", description="An id or name. Default: the best of them all")
    cache_mode: str = Field("", description="Default: cold, else warm, else unstated")
    revision: int | None = Field(None, description="Default: the current one")


@router.get("/kernels/{name}/best/", response=Answer)
def get_best(
    request: HttpRequest, project: Path[str], name: str, filters: Query[ShippingFilters]
) -> Answer:
    """The configuration to ship: a curator's pin, or else the fastest. 404 where none has a time.

    `device` and `sizes` may be left out where there is only one. An MEP's sizes are the default.
    """
    return selectors.best_answer(question_asked(request, project, name, filters))


@router.get("/kernels/{name}/best/table/", response=BestTable)
def get_best_table(
    request: HttpRequest, project: Path[str], name: str, filters: Query[ShippingFilters]
) -> StreamingHttpResponse:
    """What `best` answers for each device and size."""
    return files.json_file(selectors.best_table(question_asked(request, project, name, filters)))


@router.get("/kernels/{name}/best/header/")
def get_best_header(
    request: HttpRequest, project: Path[str], name: str, filters: Query[ShippingFilters]
) -> StreamingHttpResponse:
    """That table as a C header, with functions to look an answer up."""
    return files.header_file(selectors.best_table(question_asked(request, project, name, filters)))


def question_asked(
    request: HttpRequest, project: str, name: str, filters: ShippingFilters
) -> selectors.Question:
    user = user_of(request)
    return selectors.question_of(user, get_kernel(user, project, name), **filters.model_dump())

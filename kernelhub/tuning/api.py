from typing import Annotated

from django.http import HttpRequest
from ninja import Field, Path, Router, Schema

from kernelhub.accounts.api import TokenAuth
from kernelhub.accounts.models import Role
from kernelhub.accounts.selectors import user_of
from kernelhub.catalog.selectors import get_kernel, variant_or_original
from kernelhub.engine.mep.expressions import Value
from kernelhub.engine.mep.fields import Prose, Table
from kernelhub.results.models import Device
from kernelhub.results.naming import typed_device
from kernelhub.results.reports import MOST_REPORTS, Line, SizeName, sizes_for
from kernelhub.results.sizes_text import parse_sizes

router = Router(tags=["tuning"])


class Question(Table):
    device: Line = Field(description="Its whole name, as you will report it. It may be new")
    count: int = Field(1, ge=1, le=MOST_REPORTS)
    variant: int | Prose | None = Field(None, description="An id or name")
    sizes: dict[SizeName, Annotated[int, Field(ge=0, lt=10**18)]] = Field({}, max_length=64)
    seed: int = Field(0, ge=0, lt=2**63, description="Another gives another search")


class SuggestionOut(Schema):
    params: dict[str, Value]
    basis: str = Field(description="first guess, history, spread or model")


class SourceOut(Schema):
    device: str = Field(alias="device.name")
    sizes: dict[str, int]
    cache_mode: str


class SuggestionsOut(Schema):
    suggestions: list[SuggestionOut] = Field(description="Fewer than asked where no more are left")
    variant: int
    sizes: dict[str, int]
    history: list[SourceOut] = Field(description="The other results that they draw on")


@router.post("/kernels/{name}/suggestions/", response=SuggestionsOut, auth=TokenAuth(Role.VIEWER))
def suggest_configurations(
    request: HttpRequest,
    project: Path[str],
    name: str,
    body: Question,
    variant: str = "",
    sizes: str = "",
) -> dict[str, object]:
    """What to measure next on a device, the most promising first. It stores nothing.

    None has been measured there. Report each result to `measurements`, then ask again.
    """
    from kernelhub.tuning.suggestions import suggest  # SciPy takes a second to load.

    user = user_of(request)
    chosen = variant_or_original(get_kernel(user, project, name), body.variant or variant or None)
    all_sizes = sizes_for(chosen, tuple((body.sizes or parse_sizes(sizes)).items()))
    device = typed_device(body.device, chosen.kernel) or Device(name=body.device)
    found, sources = suggest(chosen, device, all_sizes, body.count, body.seed)
    return {"suggestions": found, "variant": chosen.pk, "sizes": all_sizes, "history": sources}

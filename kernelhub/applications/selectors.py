from django.http import Http404

from kernelhub.catalog.models import Kernel, Variant
from kernelhub.engine.mep.expressions import Value
from kernelhub.engine.patch.builder import build_patch
from kernelhub.engine.patch.model import Patch
from kernelhub.results.keys import sizes_key
from kernelhub.results.models import Measurement, Series
from kernelhub.results.selectors import latest_in, series_of, with_fastest
from kernelhub.results.sizes_text import parse_params


def variant_by_digests(kernel: Kernel, mep: str, variant: str) -> Variant:
    if found := kernel.variants.filter(revision__digest=mep, digest=variant).first():
        return found
    raise Http404(f"{kernel} has no such MEP and variant; submit them first")


def patch_for(variant: Variant, params: str) -> Patch:
    return build_patch(variant.revision.mep, variant.content, parse_params(params))


def fastest_on_each_device(variant: Variant) -> list[Measurement]:
    revision = variant.revision
    own = revision.rankings.filter(sizes_key=sizes_key(revision.spec.timed_sizes))
    fastest = Series.objects.filter(pk__in=with_fastest(own, variant).values("fastest_id"))
    timed = latest_in(fastest).order_by("-time_ms")
    return list({measurement.device_id: measurement for measurement in timed}.values())


def standing_verdict(variant: Variant, params: dict[str, Value]) -> Measurement | None:
    """Of one configuration: any rejection, or else any acceptance."""
    latest = latest_in(series_of(variant, params)).exclude(status="unsupported")
    own = [measurement for measurement in latest if measurement.is_judged]
    return min(own, key=lambda measurement: measurement.status == "ok", default=None)

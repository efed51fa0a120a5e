from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User

from kernelhub.catalog.models import Variant
from kernelhub.engine.errors import BadRequest
from kernelhub.engine.mep.fields import Table
from kernelhub.engine.mep.model import Place, Sizes, describe
from kernelhub.engine.mep.parse import validate
from kernelhub.jobs.models import Job
from kernelhub.jobs.services import queue_job
from kernelhub.results.reports import Line, sizes_for
from kernelhub.results.selectors import device_meant
from kernelhub.tuning.selectors import rankings_of


class _NewDevice(Table):
    device: Line


def queue_prediction(
    variant: Variant,
    user: User,
    device: str | None = None,
    sizes: Sizes | None = None,
    options: Mapping[str, Any] | None = None,
) -> Job:
    """A device that the hub does not know stays a name, so that a slip adds no device."""
    if "new_device" in (options := dict(options or {})):
        raise BadRequest("options.new_device: name the device in `device` instead")
    found = None
    if name := (device or "").strip():
        validate(_NewDevice, {"device": name}, Place(""))
        if not (found := device_meant(name, variant.kernel)):
            options["new_device"] = " ".join(name.split())
    place = {"variant": variant, "device": found, "sizes": _sizes(variant, sizes or {})}
    return queue_job(Job.Kind.PREDICT, variant.kernel.project, user, options, **place)


def _sizes(variant: Variant, stated: Sizes) -> dict[str, int]:
    sizes = sizes_for(variant, tuple(stated.items()))
    if stated and not variant.has_source:
        if not all(0 <= size < 10**18 for size in stated.values()):
            raise BadRequest("sizes: each is a whole number from 0, of up to 18 digits")
        known = [ranking.sizes for ranking in rankings_of(variant)[:100]]
        if known and all(sizes.keys() != one.keys() for one in known):
            example = f"read like {describe(known[0])}" if known[0] else "have none"
            raise BadRequest(f"sizes: the results of {variant.kernel} {example}")
    return sizes

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from django import template

from kernelhub.applications import selectors
from kernelhub.catalog.models import Variant

register = template.Library()

_RECENT_VALIDATIONS = 10


@register.inclusion_tag("applications/in_application.html")
def in_application(variant: Variant) -> dict[str, Any]:
    revision = variant.revision
    has_patch = (
        bool(revision.spec.application) and variant.language == revision.spec.original.language
    )
    if has_patch and variant.is_original:
        application = revision.mep.application
        has_patch = bool(application and any(site.mended for site in application.sites))
    is_tunable = has_patch and variant.content.spec.params
    return {
        "variant": variant,
        "has_patch": has_patch,
        "fastest": selectors.fastest_on_each_device(variant) if is_tunable else [],
        "validations": list(variant.validations.select_related("created_by")[:_RECENT_VALIDATIONS]),
    }


@register.filter
def as_query(params: Mapping[str, object]) -> str:
    return urlencode([("params", ",".join(f"{name}:{value}" for name, value in params.items()))])

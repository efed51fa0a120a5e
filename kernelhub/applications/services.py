from django.contrib.auth.models import User

from kernelhub.applications.models import Validation
from kernelhub.catalog.models import Variant
from kernelhub.engine.errors import BadRequest
from kernelhub.engine.mep.plan import choose_params
from kernelhub.engine.patch.validation.report import ValidationReport


def record_validation(variant: Variant, report: ValidationReport, user: User) -> Validation:
    """The speed-up is worked out here, from the times."""
    if not variant.revision.spec.application and not report.own_patch:
        raise BadRequest(f"{variant.kernel} was not extracted from an application, so has no patch")
    params = choose_params(variant.content, report.params)
    report = report.model_copy(update={"params": params}).with_verdict(report.mep)
    return variant.validations.create(
        status=report.status,
        speedup=report.speedup.factor if report.speedup else None,
        record=report.model_dump(mode="json"),
        created_by=user,
    )

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from django.contrib.auth.models import User
from django.db import transaction

from kernelhub.catalog.models import Revision, Variant
from kernelhub.catalog.selectors import worth_benchmarking
from kernelhub.engine.errors import BadRequest
from kernelhub.engine.mep.languages import LANGUAGES
from kernelhub.engine.mep.model import Sizes
from kernelhub.engine.mep.plan import check_restrictions
from kernelhub.engine.mep.sizes import choose_sizes
from kernelhub.engine.runners.offload import has_target_regions
from kernelhub.jobs.models import Job, Worker
from kernelhub.jobs.services import create_job
from kernelhub.results.models import Device

_MOST_VARIANTS = 1000


@dataclass
class Round:
    jobs: list[Job] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)  # each device, with its reason


@transaction.atomic
def benchmark_everywhere(
    revision: Revision, variant: Variant | None, user: User, sizes: Sizes | None = None
) -> Round:
    """A job for each online device, with the variant or else all the variants that it can time."""
    if not (variant.has_source if variant else revision.has_mep):
        raise BadRequest(f"{variant or revision.kernel} came from an import: it has no source")
    variants = [variant] if variant else _runnable_at(revision, choose_sizes(revision.spec, sizes))
    needed = {each.language for each in revision.mep.variants.values()}
    workers, done = list(Worker.objects.online()), Round()
    for device in Device.objects.filter(registered=True):
        having = [worker for worker in workers if device.name in worker.languages]
        able = [worker for worker in having if needed <= worker.timed_languages]
        timed = max((_timed_by(worker, device, variants) for worker in able), key=len, default=[])
        if timed:
            options = {"also": [other.pk for other in timed[1:]]}
            done.jobs.append(
                create_job(
                    Job.Kind.BENCHMARK, timed[0], user, device=device, sizes=sizes, options=options
                )
            )
            continue
        if not having:
            reason = "no worker with it is online"
        elif not able:
            reason = f"its workers cannot time the {_titles(needed)} original"
        else:
            reason = f"it cannot time this {_titles({each.language for each in variants})} code"
        done.skipped.append({"device": device.name, "reason": reason})
    if not done.jobs:
        reasons = "; ".join("{device}: {reason}".format(**each) for each in done.skipped)
        raise BadRequest(f"no device can benchmark it now ({reasons or 'no worker has started'})")
    return done


def _runnable_at(revision: Revision, sizes: Sizes) -> list[Variant]:
    """The newest, oldest first, without those whose restrictions exclude the sizes."""
    newest = worth_benchmarking(revision).order_by("-pk").values_list("pk", flat=True)
    chosen = {revision.original.pk, *newest[:_MOST_VARIANTS]}
    runnable = []
    for variant in revision.variants.filter(pk__in=chosen).order_by("pk"):
        with suppress(BadRequest):
            check_restrictions(variant.content, sizes, variant.content.spec.default_params)
            runnable.append(variant)
    return runnable or [revision.original]


def _timed_by(worker: Worker, device: Device, variants: Sequence[Variant]) -> list[Variant]:
    return [
        variant
        for variant in variants
        if variant.language in worker.languages[device.name]
        if device.kind == "cpu"
        or variant.language != "openmp"
        or has_target_regions(variant.content)
    ]


def _titles(languages: Collection[str]) -> str:
    return " and ".join(info.title for name, info in LANGUAGES.items() if name in languages)

import itertools
import json
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Manager

from kernelhub.accounts.models import DEFAULT_PROJECT, Project
from kernelhub.catalog.models import DataFile, Kernel, Revision, Variant
from kernelhub.engine.mep import model as engine
from kernelhub.engine.mep.bundle import Bundle
from kernelhub.engine.mep.languages import GPU_LANGUAGES
from kernelhub.examples import example_bundles
from kernelhub.history.commits import NO_CHECKOUT, Checkout
from kernelhub.history.versions import ORIGINAL, note_submission
from kernelhub.jobs.models import Job
from kernelhub.jobs.services import create_job


@dataclass(frozen=True)
class Submission:
    variant: Variant
    is_new: bool
    job: Job  # benchmarks what was submitted


@transaction.atomic
def submit_kernel(
    project: Project,
    bundle: Bundle,
    user: User | None,
    checkout: Checkout = NO_CHECKOUT,
    *,
    background: bool = False,
) -> Submission:
    """A new kernel, a new revision of one, or more variants for an unchanged MEP."""
    variants, is_new = _store_bundle(project, bundle, user)
    job = _benchmark(variants, user, checkout, background=background)
    return Submission(variants[ORIGINAL], is_new, job)


@transaction.atomic
def load_examples() -> int:
    """Adds those that are missing, queues their benchmarks, and returns how many it added."""
    if_new = {"name": "Default", "access": Project.Access.CONTRIBUTOR}
    project, _ = Project.objects.get_or_create(slug=DEFAULT_PROJECT, defaults=if_new)
    known = set(project.kernels.values_list("name", flat=True))
    missing = [bundle for bundle in example_bundles() if bundle.mep.spec.name not in known]
    examples = [_store_bundle(project, bundle, None)[0] for bundle in missing]
    # First what any host can time, so that the overview fills without waiting for emulation.
    for needs_gpu in (False, True):
        for variants in examples:
            chosen = {
                n: v for n, v in variants.items() if (v.language in GPU_LANGUAGES) == needs_gpu
            }
            if chosen:
                _benchmark(chosen, None, NO_CHECKOUT, background=True)
    return len(missing)


def _store_bundle(
    project: Project, bundle: Bundle, user: User | None
) -> tuple[dict[str, Variant], bool]:
    """Its variants by their submitted names, the original first, and whether its MEP is new."""
    revision, is_new = store_mep(project, bundle.mep, user)
    variants = {
        name: add_variant(revision.original, content, name, Variant.Origin.SUBMITTED, user)[0]
        for name, content in bundle.variants.items()
    }
    return {ORIGINAL: revision.original} | variants, is_new


def _benchmark(
    variants: dict[str, Variant], user: User | None, checkout: Checkout, *, background: bool = False
) -> Job:
    first, *others = variants.values()
    options = {"also": [variant.pk for variant in others], "commit": checkout.commit}
    job = create_job("benchmark", first, user, options=options, background=background)
    note_submission(job, variants, checkout)
    return job


@transaction.atomic
def store_mep(
    project: Project, mep: engine.Mep, user: User | None, *, make_current: bool = True
) -> tuple[Revision, bool]:
    """The revision with this content, of the kernel of this name, and whether it is new."""
    kernel, _ = Kernel.objects.select_for_update().get_or_create(
        project=project, name=mep.spec.name, defaults={"created_by": user}
    )
    known = kernel.revisions.filter(digest=mep.digest).first()
    revision = known or _create_revision(kernel, mep, user, make_current)
    if known and make_current and mep.spec.work and mep.spec.work != known.spec.work:
        # The digest leaves it out, so that it can be added to a revision that has results.
        known.spec = known.spec.model_copy(update={"work": mep.spec.work})
        known.keys = json.dumps(known.spec.keys_set())
        known.save(update_fields=["keys"])
    if make_current or not kernel.revision:
        kernel.revision = revision
        kernel.description = mep.spec.description or kernel.description
        kernel.save()
    return revision, not known


@transaction.atomic
def submit_variant(
    parent: Variant,
    content: engine.Variant,
    name: str,
    user: User,
    note: str = "",
    checkout: Checkout = NO_CHECKOUT,
) -> Submission:
    variant, is_new = add_variant(parent, content, name, Variant.Origin.SUBMITTED, user, note)
    return Submission(variant, is_new, _benchmark({name: variant}, user, checkout))


def add_variant(
    parent: Variant,
    content: engine.Variant,
    name: str,
    origin: Variant.Origin,
    user: User | None,
    note: str = "",
) -> tuple[Variant, bool]:
    """Equal content is one variant, so that its measurements form one history."""
    if content.spec.plan and origin == Variant.Origin.SUBMITTED:
        origin = Variant.Origin.SYNTHESIZED
    details = {
        "parent": parent,
        "name": free_name(name, parent.revision.variants),
        "note": note,
        "origin": origin,
    }
    return _store_variant(parent.revision, content, created_by=user, **details)


@transaction.atomic
def kernel_for_results(project: Project, name: str, user: User | None) -> Kernel:
    """The kernel of this name, or a new one with no MEP."""
    kernel, _ = Kernel.objects.select_for_update(no_key=True).get_or_create(
        project=project, name=name, defaults={"created_by": user}
    )
    if not kernel.revision:
        kernel.revision = kernel.revisions.create(number=1, created_by=user)
        kernel.save()
    return kernel


def variant_for_results(revision: Revision, name: str, user: User | None) -> Variant:
    """The newest variant of this name, or a new one with no source."""
    if known := revision.variants.filter(name=name).last():
        return known
    details = {"kernel": revision.kernel, "name": name, "origin": Variant.Origin.IMPORTED}
    return revision.variants.get_or_create(
        digest=engine.canonical_hash(["no source", name]),
        defaults=details | {"files": {}, "created_by": user},
    )[0]


def free_name(wanted: str, among: Manager[Kernel] | Manager[Variant]) -> str:
    """With a number after it, if another has it."""
    name = wanted[:90]
    taken = set(among.filter(name__startswith=name).values_list("name", flat=True))
    names = (f"{name}-{number}" if number > 1 else name for number in itertools.count(1))
    return next(other for other in names if other not in taken)


def note_admission(revision: Revision, refusal: str = "") -> None:
    state = Revision.State.REFUSED if refusal else Revision.State.ACCEPTED
    Revision.objects.filter(pk=revision.pk).update(state=state, refusal=refusal)


def _create_revision(
    kernel: Kernel, mep: engine.Mep, user: User | None, may_adopt: bool
) -> Revision:
    """A kernel's first MEP joins its imported results, as it would have had it come first."""
    revision = latest = kernel.revisions.first()
    if not revision or revision.has_mep or not may_adopt:
        revision = Revision(kernel=kernel, number=latest.number + 1 if latest else 1)
    revision.digest, revision.keys = mep.digest, json.dumps(mep.spec.keys_set())
    revision.created_by = user
    revision.save()
    for namesake in revision.variants.filter(name__in=mep.variants):
        namesake.name = free_name(f"imported-{namesake.name}", revision.variants)
        namesake.save()
    for name, content in mep.data_files.items():
        DataFile.objects.create(revision=revision, name=name, content=content)
    for origin, variant in mep.variants.items():
        _store_variant(revision, variant, created_by=user, name=origin, origin=origin)
    return revision


def _store_variant(
    revision: Revision, content: engine.Variant, **details: object
) -> tuple[Variant, bool]:
    stored = {
        "kernel": revision.kernel,
        "language": content.language,
        "keys": json.dumps(content.spec.keys_set()),
        "files": dict(content.files),
    }
    return revision.variants.get_or_create(digest=content.digest, defaults=stored | details)

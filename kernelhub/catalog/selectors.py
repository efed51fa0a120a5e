from django.contrib.auth.models import User
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from kernelhub.accounts.models import Role
from kernelhub.accounts.selectors import projects_for, require
from kernelhub.catalog.models import Kernel, Revision, Variant
from kernelhub.engine.errors import BadRequest
from kernelhub.results.models import Series

_SEARCH_WORDS = 20


def kernels_for(user: User, search: str = "") -> QuerySet[Kernel]:
    kernels = Kernel.objects.filter(project__in=projects_for(user))
    for word in search.split()[:_SEARCH_WORDS]:
        kernels = kernels.filter(Q(name__icontains=word) | Q(description__icontains=word))
    return (
        kernels.select_related("project", "revision")
        .annotate(variant_count=Count("revision__variants"))
        .order_by("name", "project_id")
    )


def get_kernel(user: User, project: str, name: str) -> Kernel:
    if kernel := kernels_for(user).filter(project__slug=project, name=name).first():
        if kernel.revision:
            kernel.revision.kernel = kernel  # Or it and its project would be read again.
        return kernel
    raise Http404(f"there is no kernel {name!r} in a project {project!r}")


def get_revision(kernel: Kernel, number: int | str | None = None) -> Revision:
    if not number and kernel.revision:
        return kernel.revision
    if not str(number).isdecimal():
        raise Http404(f"{kernel} has no such revision")
    return get_object_or_404(kernel.revisions, number=int(str(number)[:18]))


def variants_for(user: User) -> QuerySet[Variant]:
    return Variant.objects.filter(kernel__project__in=projects_for(user)).select_related(
        "kernel__project", "revision__kernel__project", "parent"
    )


def variant_to_read(user: User, variant_id: int) -> Variant:
    return get_object_or_404(variants_for(user), pk=variant_id)


def variant_to_change(user: User, variant_id: int) -> Variant:
    """For a page that adds to a variant, or starts a job on it."""
    variant = variant_to_read(user, variant_id)
    require(user, variant.kernel.project, Role.CONTRIBUTOR)
    return variant


def variant_or_original(kernel: Kernel, id_or_name: int | str | None) -> Variant:
    """By an id in any revision, or by a name in the current one.

    With no MEP there is no original, and the only variant takes its place.
    """
    if id_or_name is None:
        if (revision := get_revision(kernel)).has_mep:
            return revision.original
        if len(variants := list(revision.variants.all()[:2])) != 1:
            raise BadRequest(f"variant: {kernel} has several; give a name or id from its list")
        return variants[0]
    text = str(id_or_name)
    if text.isdecimal() and (found := kernel.variants.filter(pk=int(text[:18])).first()):
        return found
    named = list(get_revision(kernel).variants.filter(name=text)[:2])
    if len(named) != 1:
        count = "several variants" if named else "no variant"
        raise BadRequest(f"variant: {kernel} has {count} called {text!r}; give an id from its list")
    return named[0]


def worth_benchmarking(revision: Revision) -> QuerySet[Variant]:
    """Without a model's failed tries, which would otherwise be most of the work."""
    passed = Exists(Series.objects.filter(variant=OuterRef("pk"), measurements__status="ok"))
    runnable = revision.variants.exclude(origin=Variant.Origin.IMPORTED)
    return runnable.filter(~Q(origin=Variant.Origin.LLM) | passed).only("revision")


def lineage(variant: Variant) -> list[Variant]:
    """Its ancestors, oldest first."""
    family = {v.pk: v for v in variant.revision.variants.only("name", "parent", "revision")}
    ancestors: list[Variant] = []
    while variant.parent_id:
        ancestors.insert(0, variant := family[variant.parent_id])
    return ancestors

"""Whose job goes next, so that one user's thousand do not starve another's one."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Case, Count, Max, Min, Q, When
from django.db.models.functions import Now

from kernelhub.jobs.models import Job, JobQuerySet

# A user has a lane for each sort of hardware. With only one, their busy CPU jobs would keep their
# one GPU job behind everyone else's.
_LANE = (
    *("background", "created_by", "device", "lead_language"),
    Case(When(kind=Job.Kind.IMPORT, then="kind")),  # They have a slot of their own.
    Case(When(background=True, then="project")),  # The hub's own jobs have no user.
)
_REMEMBERED = timedelta(hours=1)


def in_turn(queued: JobQuerySet) -> Iterator[Job]:
    """Each lane's oldest job: first the lane with fewest running, then the stalest."""
    oldest = queued.order_by().values_list(*_LANE).annotate(first=Min("pk"))
    if not (heads := {tuple(lane): pk for *lane, pk in oldest}):
        return
    running = Q(state=Job.State.RUNNING)
    lately = Job.objects.filter(running | Q(started_at__gte=Now() - _REMEMBERED)).order_by()
    rows = lately.values_list(*_LANE).annotate(n=Count("pk", filter=running), at=Max("started_at"))
    served = {tuple(lane): (count, at.timestamp() if at else 0) for *lane, count, at in rows}
    for lane in sorted(heads, key=lambda lane: (lane[0], served.get(lane, (0, 0)), heads[lane])):
        yield from Job.objects.filter(pk=heads[lane])

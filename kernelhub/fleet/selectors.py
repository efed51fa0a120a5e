"""What the fleet is doing. Others' jobs are counted, but only those that one may read are named."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from django.contrib.auth.models import User
from django.db.models import BigIntegerField, Count, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from kernelhub import __version__
from kernelhub.accounts.models import Project
from kernelhub.engine.mep.languages import LANGUAGES
from kernelhub.jobs.allowances import this_month
from kernelhub.jobs.kinds import KINDS
from kernelhub.jobs.matching import distinct_workers, runnable_by_any
from kernelhub.jobs.models import Card, Job, ModelUse, Worker
from kernelhub.jobs.selectors import explained, jobs_for
from kernelhub.results.models import Device

Health = Literal["ok", "impaired", "offline"]

_STUCK_SHOWN = 10


@dataclass
class CardState:
    card: Card
    running: int = 0
    jobs: list[Job] = field(default_factory=list)  # those that the user may read

    @property
    def unnamed(self) -> int:
        return self.running - len(self.jobs)


@dataclass
class WorkerState:
    name: str
    health: Health
    problems: list[str]
    model: str
    version: str
    seen_at: datetime
    cards: list[CardState]


@dataclass
class DeviceState:
    device: Device
    cards: int = 0  # online and working
    languages: list[str] = field(default_factory=list)
    running: int = 0
    queued: int = 0


def worker_states(user: User) -> list[WorkerState]:
    """A worker that died is left out once its host has another."""
    online = set(Worker.objects.online().values_list("name", flat=True))
    hosts_online = {_host_of(name) for name in online}
    running = Job.objects.filter(state=Job.State.RUNNING)
    counts = Counter(
        (worker, card or "cpu") for worker, card in running.values_list("worker", "card")
    )
    readable: dict[tuple[str, str], list[Job]] = defaultdict(list)
    for job in jobs_for(user).filter(state=Job.State.RUNNING).order_by("id"):
        readable[job.worker, job.card or "cpu"].append(job)
    states = []
    for worker in Worker.objects.order_by("name"):
        if worker.name not in online and _host_of(worker.name) in hosts_online:
            continue
        problems = _problems_of(worker) if worker.name in online else []
        cards = [
            CardState(card, counts[place], readable[place])
            for card in worker.cards
            for place in [(worker.name, card["id"])]
        ]
        health: Health = "impaired" if problems else "ok" if worker.name in online else "offline"
        states.append(
            WorkerState(
                worker.name, health, problems, worker.model, worker.version, worker.seen_at, cards
            )
        )
    return states


def _host_of(worker_name: str) -> str:
    return worker_name.rpartition(":")[0]


def _problems_of(worker: Worker) -> list[str]:
    problems = [
        f"{card['id']} takes no {LANGUAGES[language].title} jobs until it works again: {why}"
        for card in worker.cards
        for language, why in card["faults"].items()
    ]
    if not worker.hears_broker:
        problems.append("It cannot reach the broker, so jobs start a few seconds later.")
    if worker.version != __version__:
        problems.append(f"It runs KernelHub {worker.version}, and the site {__version__}.")
    return problems


def device_states(workers: list[WorkerState]) -> list[DeviceState]:
    """Those that a worker has had. Any other's name may be a project's secret."""
    states = {device.name: DeviceState(device) for device in Device.objects.filter(registered=True)}
    for seen in (card for worker in workers if worker.health != "offline" for card in worker.cards):
        if state := states.get(seen.card["device"]):
            state.cards += bool(seen.card["languages"] or seen.card["emulated"])
            state.languages = sorted({*state.languages, *seen.card["languages"]})
            state.running += seen.running
    queues = _queued().filter(_for_a_device()).values_list("device__name").annotate(Count("pk"))
    for name, count in queues:
        if name in states:
            states[name].queued = count
    return sorted(states.values(), key=lambda state: not state.cards)


def queued_for_any_device() -> int:
    return _queued().exclude(_for_a_device()).count()


def _queued() -> QuerySet[Job]:
    return Job.objects.filter(state=Job.State.QUEUED).order_by()


def _for_a_device() -> Q:
    """A prediction names a device, but does not run on it."""
    return Q(device__isnull=False, kind__in=[k for k, needs in KINDS.items() if needs.language])


def stuck_jobs(user: User) -> tuple[list[Job], int]:
    """The oldest of the queued jobs that no online worker can run, and how many there are."""
    runnable = runnable_by_any(distinct_workers()).filter(state=Job.State.QUEUED)
    stuck = jobs_for(user).filter(state=Job.State.QUEUED).exclude(pk__in=runnable).order_by("id")
    return explained(stuck[:_STUCK_SHOWN]), stuck.count()


def with_usage(projects: QuerySet[Project]) -> QuerySet[Project]:
    """Adds `queued_jobs`, and `tokens` for this month. The busiest come first."""
    own = _queued().filter(project=OuterRef("pk"), background=False)
    queued = own.values("project").annotate(count=Count("pk")).values("count")
    tokens = ModelUse.objects.filter(project=OuterRef("pk"), month=this_month()).values("tokens")
    return projects.annotate(
        queued_jobs=Coalesce(Subquery(queued), 0),
        tokens=Coalesce(Subquery(tokens), 0, output_field=BigIntegerField()),
    ).order_by("-queued_jobs", "-tokens", "slug")

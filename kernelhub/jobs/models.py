from datetime import timedelta
from functools import cached_property
from typing import Any, Self, TypedDict, cast

from django.db import models
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone

from kernelhub.accounts.models import Project
from kernelhub.catalog.models import Submitted, Variant
from kernelhub.engine.mep.languages import Language
from kernelhub.engine.optimize import candidate as engine
from kernelhub.jobs.kinds import KINDS
from kernelhub.results.models import Device

# Silence for this long means that a worker is gone. Judged by the database's clock, since the
# hosts' clocks may disagree.
LAPSE = timedelta(seconds=30)


class Card(TypedDict):
    """One GPU of a worker's, or its CPU."""

    id: str
    device: str
    kind: str
    languages: list[str]  # those that it times, and that work
    emulated: list[str]
    faults: dict[str, str]  # by language


class WorkerQuerySet(models.QuerySet["Worker"]):
    def online(self) -> Self:
        return self.filter(seen_at__gte=Now() - LAPSE)


class Worker(models.Model):
    name = models.CharField(max_length=300, unique=True)
    cards = models.JSONField(default=list)
    languages = models.JSONField(help_text="The languages that it runs, by device name.")
    emulated = models.JSONField(default=list, help_text="Languages that its CPU only checks.")
    model = models.CharField(max_length=200, blank=True, help_text="Its language model, if any.")
    version = models.CharField(max_length=40, blank=True)
    hears_broker = models.BooleanField(default=True)
    seen_at = models.DateTimeField()

    objects = WorkerQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    @classmethod
    def having(cls, cards: list[Card], **fields: Any) -> Self:
        languages: dict[str, list[str]] = {}
        for card in cards:
            known = languages.get(card["device"], [])
            languages[card["device"]] = list(dict.fromkeys(known + card["languages"]))
        emulated = [language for card in cards for language in card["emulated"]]
        return cls(cards=cards, languages=languages, emulated=emulated, **fields)

    @property
    def gpu_languages(self) -> set[str]:
        """Without OpenMP, which a GPU runs only where the source asks for one."""
        gpus = (card for card in self.cards if card["kind"] == "gpu")
        return {language for card in gpus for language in card["languages"]} - {"openmp"}

    @property
    def timed_languages(self) -> set[str]:
        return {language for names in self.languages.values() for language in names}


class JobQuerySet(models.QuerySet["Job"]):
    def active(self) -> Self:
        return self.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING])


class Job(Submitted):
    class Kind(models.TextChoices):
        BENCHMARK = "benchmark", "Benchmark"
        OPTIMIZE = "optimize", "Optimise"
        TUNE = "tune", "Tune"
        PREDICT = "predict", "Predict"
        STREAMK = "streamk", "Stream-K sweep"
        SYNTHESIZE = "synthesize", "Synthesise"
        PORT = "port", "Port"
        EXTRACT = "extract", "Extract"
        IMPORT = "import", "Import"

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        CANCELLED = "cancelled"

    project = models.ForeignKey(Project, models.CASCADE, related_name="jobs")
    kind = models.CharField(max_length=20, choices=Kind)
    variant = models.ForeignKey(Variant, models.CASCADE, null=True, related_name="jobs")
    device = models.ForeignKey(Device, models.PROTECT, null=True, related_name="jobs")
    sizes = models.JSONField(default=dict)
    options = models.JSONField(default=dict)
    background = models.BooleanField(default=False, help_text="Gives way to other jobs.")
    lead_language = models.CharField(
        max_length=20, blank=True, help_text="Of its variants', the one that decides where it goes."
    )

    state = models.CharField(max_length=20, choices=State, default=State.QUEUED, db_index=True)
    attempt = models.PositiveIntegerField(default=0, help_text="Only the latest may write.")
    lapses = models.PositiveIntegerField(default=0, help_text="How often its worker vanished.")
    worker = models.CharField(max_length=300, blank=True)
    card = models.CharField(max_length=300, blank=True, help_text="Which of its worker's.")
    heartbeat_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True, db_index=True)
    finished_at = models.DateTimeField(null=True)
    progress = models.FloatField(default=0, help_text="From 0 to 1.")
    message = models.TextField(blank=True, help_text="What it is doing, or how it ended.")
    result = models.JSONField(null=True)
    restored_at = models.DateTimeField(null=True, editable=False, help_text="From an archive.")

    objects = JobQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"Job {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.pk])

    @property
    def subject(self) -> str:
        return self.variant.kernel.name if self.variant else str(self.options.get("file", ""))

    @property
    def language(self) -> Language | None:
        """What its worker must run."""
        where = KINDS[self.kind].language
        if where == "variant__language" and self.variant:
            return cast(Language, self.variant.language)
        return self.options.get("language") if where else None

    @property
    def is_active(self) -> bool:
        return self.state in (self.State.QUEUED, self.State.RUNNING)

    @property
    def elapsed(self) -> timedelta | None:
        return (self.finished_at or timezone.now()) - self.started_at if self.started_at else None


class LogLine(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="log")
    at = models.DateTimeField(auto_now_add=True)
    text = models.TextField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.text


class ModelUse(models.Model):
    """The tokens that a project's jobs spent in a month. It outlives the jobs."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="model_use")
    month = models.DateField(help_text="Its first day.")
    tokens = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "month"], name="use_in_month")]

    def __str__(self) -> str:
        return f"{self.project} in {self.month:%B %Y}"


class Candidate(models.Model):
    """One request that a job made to the model, with its prompt, reply and verdict."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="candidates")
    name = models.CharField(max_length=40)
    variant = models.ForeignKey(Variant, models.SET_NULL, null=True, related_name="candidates")
    summary = models.JSONField(help_text="What lists show, without the long texts.")
    record = models.TextField(help_text="The whole candidate, as JSON.")

    class Meta:
        ordering = ["job_id", "summary__round", "summary__slot", "summary__repair"]
        constraints = [models.UniqueConstraint(fields=["job", "name"], name="candidate_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("candidate", args=[self.job_id, self.name])

    @cached_property
    def content(self) -> engine.Candidate:
        return engine.Candidate.model_validate_json(self.record)

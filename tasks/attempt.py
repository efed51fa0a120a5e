"""One worker's try at one job: what a kind of job needs in order to do and report its work."""

import threading
from dataclasses import dataclass, field

from kernelhub.catalog.models import Variant
from kernelhub.catalog.services import note_admission
from kernelhub.engine.judge.judge import Judge
from kernelhub.engine.judge.verdict import Verdict
from kernelhub.engine.mep.model import Sizes
from kernelhub.engine.runners.devices import Host
from kernelhub.jobs import lifecycle
from kernelhub.jobs.models import Job
from kernelhub.patterns.learning import learn_from
from kernelhub.results.services import record_verdict
from tasks.lease import Lease


class WorkerStopping(Exception):
    pass


@dataclass(eq=False)
class Attempt:
    job: Job
    host: Host
    card: str = ""
    stopping: threading.Event = field(default_factory=threading.Event)
    lease: Lease | None = None
    lost: threading.Event = field(default_factory=threading.Event)

    @property
    def variant(self) -> Variant:
        assert self.job.variant  # Extractions and imports have none, and never ask.
        return self.job.variant

    def checkpoint(self) -> None:
        """Called inside timings too, so it touches no database."""
        if self.lost.is_set():
            raise lifecycle.JobLost
        if self.stopping.is_set():
            raise WorkerStopping
        if self.lease:
            self.lease.check()

    def new_judge(self, sizes: Sizes | None = None) -> Judge:
        job = self.job
        return Judge(
            self.variant.revision.mep,
            self.host,
            device=job.device.name if job.device else None,
            sizes=sizes or job.sizes,
            seed=job.options.get("seed"),
            timeout=job.options.get("timeout"),
            checkpoint=self.checkpoint,
        )

    def report(self, progress: float, doing: str) -> None:
        with lifecycle.holding(self.job, progress=progress, message=doing):
            self.job.log.create(text=doing)

    def key(self, label: str) -> str:
        """The same in every attempt, so that no result is stored twice.

        It holds no id of the job, which may be another's in a hub that the project moves to.
        """
        return f"job {self.job.created_at.timestamp()} {label}"

    def record(self, variant: Variant, verdict: Verdict, label: str) -> None:
        with lifecycle.holding(self.job):
            measurement = record_verdict(variant, verdict, self.key(label), job_id=self.job.pk)
            if not measurement:
                return
            if self.is_typical:
                note_admission(variant.revision)
            learn_from(measurement)

    @property
    def is_typical(self) -> bool:
        """Whether its refusal or acceptance of the MEP would hold for other jobs too."""
        job = self.job
        return job.sizes == self.variant.revision.spec.timed_sizes and not job.options.get(
            "timeout"
        )

"""Keeps a job's candidates, with their variants and verdicts, as they arrive."""

import threading
from collections.abc import Iterable
from typing import Any

from django.db import connection

from kernelhub.catalog.models import Variant
from kernelhub.catalog.services import add_variant
from kernelhub.engine.judge.verdict import Verdict
from kernelhub.engine.optimize.candidate import Candidate
from kernelhub.engine.optimize.journal import Outcome
from kernelhub.jobs import lifecycle
from kernelhub.jobs.models import Job
from kernelhub.results.models import Device
from tasks.attempt import Attempt


class JobJournal:
    def __init__(self, attempt: Attempt, rounds: int) -> None:
        self._attempt, self._job, self._rounds = attempt, attempt.job, rounds
        self._thread = threading.current_thread()

    def earlier(self) -> Iterable[Candidate]:
        return [candidate.content for candidate in self._job.candidates.all()]

    def started(self, verdict: Verdict) -> None:
        self._attempt.record(self._attempt.variant, verdict, "start")
        if self._job.kind == Job.Kind.OPTIMIZE and verdict.time_ms:
            # It must resume on the same model, or it would weigh two devices' times together.
            lifecycle.still_held([self._job]).update(device=Device.objects.get(name=verdict.device))

    def progress(self, rounds_done: int, doing: str) -> None:
        self._attempt.report(rounds_done / (self._rounds + 1), doing)

    def save(self, candidate: Candidate) -> None:
        try:
            with lifecycle.holding(self._job):
                stored = {
                    "variant": self._record_variant(candidate),
                    "summary": candidate.summary(),
                    "record": candidate.model_dump_json(),
                }
                self._job.candidates.update_or_create(name=candidate.name, defaults=stored)
        finally:
            if threading.current_thread() is not self._thread:
                connection.close()  # A reply's thread ends here, and each has its own.

    def finish(self, outcome: Outcome) -> tuple[str, dict[str, Any]]:
        """The job's message and its result."""
        variant_ids = dict(self._job.candidates.values_list("name", "variant"))
        result = outcome.summary(variant_ids[outcome.winner.name] if outcome.winner else None)
        for candidate in result["candidates"]:
            candidate["variant"] = variant_ids[candidate["name"]]
        return outcome.message, result

    def _record_variant(self, candidate: Candidate) -> Variant | None:
        if not candidate.variant or not candidate.verdict:
            return None
        job = self._job
        parent = None
        # A port comes from the variant that was ported, however many repairs it took.
        if candidate.parent and job.kind != Job.Kind.PORT:
            parent = job.candidates.get(name=candidate.parent).variant
        variant, _ = add_variant(
            parent or self._attempt.variant,
            candidate.variant,
            f"job{job.pk}-{candidate.name}",
            Variant.Origin.LLM,
            job.created_by,
            candidate.idea,
        )
        self._attempt.record(variant, candidate.verdict, candidate.name)
        if candidate.confirmation:
            self._attempt.record(variant, candidate.confirmation, f"{candidate.name} confirmation")
        return variant

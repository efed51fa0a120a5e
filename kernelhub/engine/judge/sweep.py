"""Quick verdicts on many configurations of one variant, at the timed size only."""

import functools
import itertools
from collections.abc import Generator, Iterable, Iterator
from typing import Any

from kernelhub.engine import units
from kernelhub.engine.errors import BadRequest
from kernelhub.engine.judge import findings
from kernelhub.engine.judge.admission import Suite
from kernelhub.engine.judge.builders import Builders, Builds
from kernelhub.engine.judge.checker import Checker
from kernelhub.engine.judge.judge import Judge
from kernelhub.engine.judge.oracle import Case, Oracle, Unusable
from kernelhub.engine.judge.placement import Unsupported, place
from kernelhub.engine.judge.plausibility import reason_to_hold
from kernelhub.engine.judge.statistics import trimmed_mean
from kernelhub.engine.judge.subject import Rejection, Subject
from kernelhub.engine.judge.timing import Timing
from kernelhub.engine.judge.verdict import Verdict
from kernelhub.engine.mep.model import Variant
from kernelhub.engine.mep.plan import Params, choose_params
from kernelhub.engine.runners.child.interface import Json
from kernelhub.engine.runners.conditions import read_conditions
from kernelhub.engine.runners.session import Build, Session

QUICK_CHECK = "A quick check, at the timed size only. Give finalists a full verdict."

_BUILDS_PER_BUILDER = 8
_FIRST_SHARED_DRAW, _FIRST_UNSEEN_DRAW = 10_000, 100_000
# A run on unseen inputs that takes this many times the others may mean that those were replayed.
_SUSPECT_FACTOR = 1.5


def sweep(
    judge: Judge,
    variant: Variant,
    configurations: Iterable[Params],
    *,
    runs: int = 7,
    ahead: bool = True,
) -> Generator[Verdict, None, None]:
    """A verdict for each configuration, in order. Use it from the judge's thread, and close it.

    `configurations` is read a batch `ahead`, to compile in parallel; without that, each may depend
    on the verdicts before it. Nothing runs, and no lock is held, between verdicts.
    """
    if runs < 1:
        raise BadRequest("a sweep needs at least one timed run")
    chosen = (choose_params(variant, params) for params in configurations)
    try:
        placement = place(judge.host, judge.device_name, judge.mep, variant)
        if placement.emulated:
            raise Unsupported("a sweep needs times, and this host can only emulate a GPU")
        oracle, suite = judge.admitted(placement)
    except Unsupported as reason:
        for params in chosen:
            yield Verdict(
                status="unsupported", message=str(reason), sizes=dict(judge.sizes), params=params
            )
        return
    with Session(oracle.subject.session.bench, placement.device, variant.language) as session:
        subjects = (Subject(judge.mep, variant, params, session) for params in chosen)
        try:
            yield from QuickChecks(judge, oracle, suite, session, runs).verdicts(subjects, ahead)
        except Unusable as unusable:
            raise judge.refusal(str(unusable)) from None


class QuickChecks:
    def __init__(
        self, judge: Judge, oracle: Oracle, suite: Suite, session: Session, runs: int
    ) -> None:
        self._judge, self._oracle, self._session, self._runs = judge, oracle, session, runs
        self._group, self._notes = suite.timed, [*suite.notes, QUICK_CHECK]
        self._warm_up = oracle.case(suite.timed, suite.timed.numbers[0])
        self._unseen = self._cases(_FIRST_UNSEEN_DRAW)
        self._conditions: dict[str, str] | None = None

    def verdicts(
        self, subjects: Iterator[Subject], ahead: bool, kept: Builds | None = None
    ) -> Iterator[Verdict]:
        # Cached now, or the original would run between the first configuration's timed runs.
        for _ in itertools.islice(self._cases(_FIRST_SHARED_DRAW), self._runs - 1):
            pass
        seconds = self._judge.checker_for(self._oracle, self._oracle.subject).seconds
        with Builders(self._session, self._warm_up, seconds, kept) as builders:
            size, done = _BUILDS_PER_BUILDER * builders.count if ahead else 1, 0
            while batch := list(itertools.islice(subjects, size)):
                builds = builders.build(batch)
                can_build = not all(isinstance(build, Rejection) for build in builds)
                if done % _BUILDS_PER_BUILDER == 0:  # Asking takes too long to do for each.
                    self._conditions = None
                done += len(batch)
                for subject, build in zip(batch, builds, strict=True):
                    yield self._verdict(subject, build, can_build)

    def _verdict(self, subject: Subject, build: Json | Rejection, can_build: bool) -> Verdict:
        session, device = self._session, self._session.device
        session.build = Build()
        checker = self._judge.checker_for(self._oracle, subject)
        if not isinstance(build, Rejection):
            session.adopt(subject.plan_at(self._group.sizes).program, build)
            checker, outcome = self._attempt(subject)
        elif can_build:  # So the host is sound, and the child has come to no harm.
            outcome = findings.rejected(build)
        else:
            outcome = self._judge.rejected(build, subject)
        outcome["notes"] = self._notes + outcome.get("notes", []) + checker.notes
        return Verdict(
            sizes=dict(self._group.sizes),
            params=dict(subject.params),
            device=device.name,
            cache_mode=device.cache_mode,
            seed=self._judge.seed,
            quick=True,
            **outcome,
            **findings.record_of(checker, self._conditions or {}),
        )

    def _attempt(self, subject: Subject) -> tuple[Checker, dict[str, Any]]:
        checker = self._judge.checker_for(self._oracle, subject)
        is_inherited = self._session.has_child
        try:
            samples = self._measure(checker)
        except Rejection as rejection:
            if is_inherited and rejection.culprit is subject and rejection.status == "crash":
                # Earlier configurations may have used up the child's memory, or spoilt it.
                self._session.stop()
                return self._attempt(subject)
            return checker, self._judge.rejected(rejection, subject)
        outcome = findings.timed(Timing(samples, resolution_ms=self._session.overhead_ms), None)
        return checker, outcome | {
            "message": f"Correct at the timed size, in {units.duration(outcome['time_ms'])}.",
            "held": reason_to_hold(
                self._session.device, self._warm_up, outcome["time_ms"], subject.mep.spec.clobbered
            ),
        }

    def _measure(self, checker: Checker) -> list[float]:
        """All runs but the last are on inputs that earlier configurations in this child saw."""
        session, unseen = self._session, self._unseen
        last_case = next(unseen)
        checker.run(self._group, self._warm_up)  # Here the driver may still compile.
        with session.bench.locks.hold(session.device.card, alone=True):
            samples = self._times(checker, self._cases(_FIRST_SHARED_DRAW), self._runs - 1)
            (last,) = self._times(checker, itertools.chain([last_case], unseen), 1)
            if samples and last > _SUSPECT_FACTOR * trimmed_mean(samples) + session.overhead_ms:
                samples = self._times(checker, unseen, self._runs - 1)
            if self._conditions is None:
                self._conditions = read_conditions(session.device)
        return [*samples, last]

    def _times(self, checker: Checker, cases: Iterator[Case], count: int) -> list[float]:
        times = (checker.run(self._group, case) for case in cases)
        return list(itertools.islice(filter(None, times), count))

    def _cases(self, first: int) -> Iterator[Case]:
        return map(functools.partial(self._oracle.case, self._group), itertools.count(first))

"""Verdicts on the variants of one MEP, on one device."""

import re
import secrets
from contextlib import ExitStack
from typing import Any, Self

from kernelhub.engine import limits
from kernelhub.engine.errors import MepRefused, RivalFailed
from kernelhub.engine.judge import findings
from kernelhub.engine.judge.admission import Suite, admit
from kernelhub.engine.judge.checker import Checker, Stopwatch
from kernelhub.engine.judge.oracle import Oracle, Unusable
from kernelhub.engine.judge.placement import Placement, Unsupported, can_time, choose_device, place
from kernelhub.engine.judge.plausibility import reason_to_hold
from kernelhub.engine.judge.precise import in_float64
from kernelhub.engine.judge.subject import Rejection, Subject
from kernelhub.engine.judge.timing import measure
from kernelhub.engine.judge.verdict import Verdict
from kernelhub.engine.mep.model import Mep, Sizes, Variant
from kernelhub.engine.mep.plan import Params, check_restrictions, choose_params, make_plan
from kernelhub.engine.mep.sizes import choose_sizes, shrink_sizes
from kernelhub.engine.runners.conditions import read_conditions
from kernelhub.engine.runners.devices import Device, Host
from kernelhub.engine.runners.health import check_health
from kernelhub.engine.runners.process import Checkpoint, carry_on
from kernelhub.engine.runners.session import Bench, Session

_RUN_LIMIT_IN_ORIGINALS = 20
_MAY_BE_THE_HOST = ("compile_error", "launch_error", "crash", "timeout")


class Judge:
    """Keeps the original's child and its answers between verdicts. Use it from one thread.

    Raises MepRefused where the original cannot define a right answer, and HostFault where the
    machine is to blame.
    """

    def __init__(
        self,
        mep: Mep,
        host: Host,
        *,
        device: str | None = None,
        sizes: Sizes | None = None,
        seed: int | None = None,
        timeout: float | None = None,
        checkpoint: Checkpoint = carry_on,
    ) -> None:
        self.mep, self.host, self.device_name, self.timeout = mep, host, device, timeout
        self.sizes = choose_sizes(mep.spec, sizes)
        if sizes:  # Sizes that cannot be launched are a bad request, not the original's failure.
            make_plan(mep.spec, mep.original, self.sizes, mep.original.spec.default_params)
        self.seed = secrets.randbits(31) if seed is None else seed
        self._bench = Bench(checkpoint)
        self._resources = ExitStack()
        self._resources.callback(self._bench.arena.close)
        self._admitted: dict[tuple[str, bool], tuple[Oracle, Suite]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def device_for(self, variant: Variant) -> Device | None:
        return choose_device(self.host, self.device_name, self.mep.original, variant)

    def judge(
        self, variant: Variant, params: Params | None = None, *, against: Variant | None = None
    ) -> Verdict:
        """The speed-up is over the original, or over `against`, a variant that has passed."""
        params = choose_params(variant, params)
        check_restrictions(variant, self.sizes, params)
        facts: dict[str, Any] = {"sizes": self.sizes, "params": params}
        try:
            placement = place(self.host, self.device_name, self.mep, variant)
            oracle, suite = self.admitted(placement)
        except Unsupported as reason:
            return Verdict(status="unsupported", message=str(reason), **facts)
        device, conditions = placement.device, {}
        facts |= {"device": device.name, "seed": self.seed, "emulated": placement.emulated}
        facts["cache_mode"] = None if placement.emulated else device.cache_mode
        with ExitStack() as sessions:
            checker = self.checker_for(oracle, self._subject(variant, params, device, sessions))
            try:
                self.verify(checker, suite)
                if placement.emulated:
                    outcome = findings.untimed()
                else:
                    baseline = self._baseline(oracle, device, against, sessions)
                    with self._bench.locks.hold(device.card, alone=True):
                        outcome = findings.timed(measure(suite.timed, checker, baseline), against)
                        conditions = read_conditions(device)
                    case = oracle.case(suite.timed, suite.timed.numbers[0])
                    outcome["held"] = reason_to_hold(
                        device, case, outcome["time_ms"], self.mep.spec.clobbered
                    )
            except Rejection as rejection:
                outcome = self.rejected(rejection, checker.subject)
            except Unusable as unusable:
                raise self.refusal(str(unusable)) from None
        outcome["notes"] = suite.notes + outcome.get("notes", []) + checker.notes
        return Verdict(**facts, **outcome, **findings.record_of(checker, conditions))

    def admitted(self, placement: Placement) -> tuple[Oracle, Suite]:
        """The source of right answers and the cases to ask it, found once and then kept."""
        key = (placement.oracle_device.card, placement.emulated)
        if key not in self._admitted:
            sizes = shrink_sizes(self.mep.spec, self.sizes) if placement.emulated else self.sizes
            if sizes is None:
                raise Unsupported("the MEP allows no sizes small enough for a CPU to emulate")
            oracle = self._oracle(placement.oracle_device)
            try:
                self._admitted[key] = oracle, admit(oracle, sizes)
            except MepRefused as refusal:
                if refusal.status == "unsupported":
                    raise Unsupported(str(refusal).replace(" fails:", " cannot run:", 1)) from None
                if refusal.status in _MAY_BE_THE_HOST:
                    check_health(self._bench, placement.oracle_device, self.mep.oracle.language)
                raise self.refusal(str(refusal), refusal.status, refusal.sizes) from None
        return self._admitted[key]

    def _oracle(self, device: Device) -> Oracle:
        variant, wide = self.mep.oracle, in_float64(self.mep)
        subject = self._subject(variant, variant.spec.default_params, device, self._resources)
        session = self._resources.enter_context(Session(self._bench, device, variant.language))
        precise = Subject(wide, wide.original, subject.params, session)
        return Oracle(subject, self.seed, self.timeout or limits.ORIGINAL_RUN_SECONDS, precise)

    def refusal(
        self, cause: str, status: str | None = None, sizes: Sizes | None = None
    ) -> MepRefused:
        if self.mep.reference:
            cause = re.sub(r"(?<=the )original", "reference", cause)
        return MepRefused(cause, status, sizes)

    def _subject(
        self, variant: Variant, params: Params, device: Device, owner: ExitStack
    ) -> Subject:
        session = owner.enter_context(Session(self._bench, device, variant.language))
        return Subject(self.mep, variant, params, session)

    def checker_for(self, oracle: Oracle, subject: Subject) -> Checker:
        usual = _RUN_LIMIT_IN_ORIGINALS * oracle.longest_run_seconds
        seconds = self.timeout or max(usual, limits.SHORTEST_RUN_LIMIT_SECONDS)
        return Checker(oracle, subject, seconds)

    def verify(self, checker: Checker, suite: Suite) -> None:
        """The other sizes come first: they fail sooner, and the timed one then stays loaded."""
        for group in sorted(
            (suite.timed, *suite.others), key=lambda g: g.sizes == suite.timed.sizes
        ):
            for number in group.numbers:
                checker.run(group, checker.oracle.case(group, number))

    def _baseline(
        self, oracle: Oracle, device: Device, against: Variant | None, sessions: ExitStack
    ) -> Checker | None:
        if against:
            subject = self._subject(against, against.spec.default_params, device, sessions)
            return self.checker_for(oracle, subject)
        original = self.mep.original
        if not can_time(device, original):
            return None
        if self.mep.reference:
            subject = self._subject(original, original.spec.default_params, device, sessions)
            return Stopwatch(oracle, subject, oracle.seconds)
        return Checker(oracle, oracle.subject, oracle.seconds)

    def rejected(self, rejection: Rejection, subject: Subject) -> dict[str, Any]:
        subject.session.stop()
        culprit = rejection.culprit
        if rejection.status in _MAY_BE_THE_HOST:
            check_health(self._bench, culprit.session.device, culprit.variant.language)
        if culprit is not subject:
            names = {variant.digest: f"the {name}" for name, variant in self.mep.variants.items()}
            if not (name := names.get(culprit.variant.digest)):
                raise RivalFailed(f"the variant to compare with fails in some runs: {rejection}")
            raise MepRefused(f"{name} fails in some runs: {rejection}") from None
        return findings.rejected(rejection)

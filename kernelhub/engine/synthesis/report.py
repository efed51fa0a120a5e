"""What synthesis found, as the command prints it and the job keeps it."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field

from kernelhub.engine import units
from kernelhub.engine.judge.statistics import NO_DIFFERENCE
from kernelhub.engine.judge.verdict import Status, Verdict
from kernelhub.engine.mep.expressions import Value
from kernelhub.engine.mep.model import Variant, describe
from kernelhub.engine.synthesis.contest import Contest
from kernelhub.engine.synthesis.plans import lines_of
from kernelhub.engine.tuning.outcome import winner_among


class PlanResult(BaseModel):
    """A plan's best full verdict."""

    name: str
    status: Status
    message: str
    params: dict[str, Value]
    time_ms: float | None
    speedup: float | None = Field(description="Over the serial codelet")
    held: str | None
    evaluations: int = Field(description="Other configurations given a quick check")


class SizeResult(BaseModel):
    sizes: dict[str, int]
    winner: str | None
    tied: list[str] = Field(description="Plans with no clear difference from the winner")
    plans: list[PlanResult] = Field(description="Fastest first")


class PlanEntry(BaseModel):
    name: str
    variant: int | str | None = Field(description="Its id in a hub, or its file's path")
    tree: list[str]
    codelets: frozenset[str] = Field(frozenset(), exclude=True)


class Outcome(BaseModel):
    status: Literal["ok", "no_winner", "unsupported", "unchecked"]
    message: str
    device: str | None = None
    plans: list[PlanEntry] = []
    results: list[SizeResult] = []


def best_of(verdicts: Sequence[Verdict]) -> Verdict:
    return winner_among([verdict for verdict in verdicts if not verdict.quick]) or verdicts[0]


def result_of(contest: Contest) -> SizeResult:
    best = {name: best_of(found) for name in contest.plans if (found := contest.verdicts[name])}
    timed = {name: v for name, v in best.items() if v.time_ms and not v.held}
    fastest = winner_among(list(timed.values()))
    winner = next((name for name, verdict in timed.items() if verdict is fastest), None)
    level = (1 + NO_DIFFERENCE) * ((fastest and fastest.time_ms) or 0)
    order = sorted(best, key=lambda n: (n != winner, not best[n].ok, best[n].time_ms or 0))
    plans = [
        PlanResult(
            name=name,
            message=units.headline(best[name].message),
            evaluations=sum(verdict.quick for verdict in contest.verdicts[name]),
            **best[name].model_dump(include={"status", "params", "time_ms", "speedup", "held"}),
        )
        for name in order
    ]
    tied = [name for name, v in timed.items() if name != winner and (v.time_ms or 0) <= level]
    return SizeResult(sizes=contest.sizes, winner=winner, tied=tied, plans=plans)


def entry_of(name: str, variant: Variant, where: int | str | None) -> PlanEntry:
    plan = variant.spec.plan
    assert plan
    codelets = frozenset(f"{step.spectrum}.{step.codelet}" for step in plan.steps)
    return PlanEntry(name=name, variant=where, tree=lines_of(plan), codelets=codelets)


def rejected_in(results: Iterable[SizeResult]) -> set[str]:
    plans = (plan for result in results for plan in result.plans)
    return {plan.name for plan in plans if plan.status not in ("ok", "unsupported")}


def outcome_of(
    plans: list[PlanEntry], results: list[SizeResult], device: str | None, notes: Sequence[str] = ()
) -> Outcome:
    outcome = _outcome_of(plans, results, device)
    return outcome.model_copy(update={"message": " ".join([outcome.message, *notes])})


def _outcome_of(plans: list[PlanEntry], results: list[SizeResult], device: str | None) -> Outcome:
    judged = [plan for result in results for plan in result.plans]
    rejected = rejected_in(results)
    passed = {plan.name for plan in judged if plan.status == "ok"} - rejected
    facts: dict[str, Any] = {"plans": plans, "results": results, "device": device}
    count = f"{len(plans)} plan{'s' * (len(plans) != 1)}"
    if not judged:
        return Outcome(status="unchecked", message=f"Derived {count}, and judged none.", **facts)
    if not passed and not rejected:
        message = f"Derived {count}, which cannot be judged here: {judged[0].message}"
        return Outcome(status="unsupported", message=message, **facts)
    sentences = [f"{len(passed)} of {count} passed the judge."]
    sentences += _suspects(plans, passed, rejected)
    sentences += [_won(result) for result in results if result.winner]
    if passed and not any(plan.time_ms for plan in judged):
        sentences.append("A CPU stood in for the GPU, so there are no times.")
    return Outcome(status="ok" if passed else "no_winner", message=" ".join(sentences), **facts)


def _suspects(plans: list[PlanEntry], passed: set[str], rejected: set[str]) -> list[str]:
    used = {plan.name: set(plan.codelets) for plan in plans}
    in_all = set.intersection(*(used[name] for name in rejected)) if rejected else set()
    suspects = sorted(in_all.difference(*(used[name] for name in passed)))
    names = " and ".join(suspects)
    return [f"Every rejected plan, and no other, uses {names}."] * bool(suspects and passed)


def _won(result: SizeResult) -> str:
    plan = result.plans[0]
    text = f"the fastest is {plan.name}, in {units.duration(plan.time_ms or 0)}"
    if plan.speedup:
        text += f", {units.factor(plan.speedup)} the speed of the serial codelet"
    if result.tied:
        text += f"; it ties with {len(result.tied)} more"
    return f"At {describe(result.sizes) or 'its only size'}, {text}."

"""Derives plans by the composition rules, and keeps the promising ones."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from kernelhub.engine.errors import BadRequest, FormatError
from kernelhub.engine.synthesis.estimates import estimate
from kernelhub.engine.synthesis.hierarchy import Hierarchy
from kernelhub.engine.synthesis.language import Codelet, Spectrum
from kernelhub.engine.synthesis.lowering import Lowering
from kernelhub.engine.synthesis.plans import Choice, Plan, Site, Unplannable, sites_under

MOST_DRAFTS = 20_000
_KEPT_AT_A_CALL, _DEEPEST_CALL = 3, 12
# Each further plan that starts as a better one does counts as this much slower.
_SAMENESS = 1.25
_HOPELESS, _FEWEST = 20, 3  # times the best estimate, and the plans that stay in any case


@dataclass(frozen=True)
class _Draft:
    cycles: float
    sites: list[Site]


class Search:
    """Answers one call at a time, while the calls beside it stay open and cost nothing."""

    def __init__(
        self,
        spectrum: Spectrum,
        hierarchy: Hierarchy,
        sizes: dict[str, int],
        checkpoint: Callable[[], None],
    ) -> None:
        self._spectrum, self._hierarchy, self._sizes = spectrum, hierarchy, sizes
        self._checkpoint = checkpoint
        self._drafts: dict[frozenset, _Draft | str] = {}  # or why it was refused
        self._latest_refusal = ""
        self._refusals: dict[Codelet, str] = {}  # empty for one that has answered some call

    @property
    def unusable(self) -> dict[Codelet, str]:
        """The codelets that were tried and answered no call, each with a reason."""
        return {codelet: reason for codelet, reason in self._refusals.items() if reason}

    def plans(self, keep: int | None) -> list[Plan]:
        """The most promising first. With no number to keep, nothing is pruned."""
        plans = self._answers({}, Site((), self._spectrum, 0), keep)
        if keep and plans:
            worst = _HOPELESS * self.cycles(plans[0])
            plans[_FEWEST:] = [plan for plan in plans[_FEWEST:] if self.cycles(plan) <= worst]
        return plans

    def cycles(self, plan: Plan) -> float:
        return draft.cycles if (draft := self._draft(plan)) else math.inf

    def _draft(self, plan: Plan) -> _Draft | None:
        if (key := frozenset(plan.items())) not in self._drafts:
            self._checkpoint()
            if len(self._drafts) >= MOST_DRAFTS:
                cause = f"compose in more than {MOST_DRAFTS:,} ways; remove some compound ones"
                raise BadRequest(f"the codelets of {self._spectrum.name} {cause}")
            try:
                lowering = Lowering(self._spectrum, plan, self._hierarchy, self._sizes)
                self._drafts[key] = _Draft(estimate(lowering), lowering.sites)
            except (Unplannable, FormatError, RecursionError) as reason:  # Each has passed alone.
                self._drafts[key] = str(reason)
        if isinstance(draft := self._drafts[key], str):
            self._latest_refusal = draft
            return None
        return draft

    def _answers(self, around: Plan, site: Site, keep: int | None) -> list[Plan]:
        """Each is `around`, with the site and all below it answered."""
        found: list[Plan] = []
        for choice in _choices(site, around, self._hierarchy):
            begun = {**around, site.path: choice}
            draft = self._draft(begun)
            whole = self._completions(begun, sites_under(site, draft.sites), keep) if draft else ()
            if sound := list(filter(self._draft, whole)):
                self._refusals[choice.codelet] = ""
            self._refusals.setdefault(choice.codelet, self._latest_refusal)
            found += sound
        found.sort(key=self.cycles)
        if keep is None:
            return found
        # Equal estimates are the same loops, reached through other codelets.
        found = [next(alike) for _, alike in itertools.groupby(found, self.cycles)]
        seen = Counter[Choice]()

        def handicapped(plan: Plan) -> float:
            seen[plan[site.path]] += 1
            return float(self.cycles(plan) * _SAMENESS ** (seen[plan[site.path]] - 1))

        return sorted(found, key=handicapped)[:keep]

    def _completions(self, begun: Plan, sites: list[Site], keep: int | None) -> Iterator[Plan]:
        is_passed_on = len(sites) == 1 and not begun[sites[0].path[:-1]].team
        each = keep if is_passed_on else keep and _KEPT_AT_A_CALL
        parts = []
        for site in sites:
            parts.append(self._answers(begun, site, each))
            if not parts[-1]:  # The latest refusal says why, until a later call is tried.
                return
        if keep and parts:  # Only the costliest call is worth several answers.
            costliest = max(parts, key=lambda answers: self.cycles(answers[0]))
            parts = [answers if answers is costliest else answers[:1] for answers in parts]
        for answers in itertools.product(*parts):
            yield {path: choice for plan in (begun, *answers) for path, choice in plan.items()}


def _choices(site: Site, around: Plan, hierarchy: Hierarchy) -> Iterator[Choice]:
    """The composition rules: select, compute, devolve and distribute."""
    callers = [around[site.path[:depth]] for depth in range(len(site.path))]
    below = list(enumerate(hierarchy.levels))[site.level :]
    for codelet in site.spectrum.codelets:
        if codelet.kind == "autonomous":
            yield Choice(codelet, next(at for at, level in below if "scalar" in level.computes))
        elif codelet.kind == "cooperative":
            yield from (Choice(codelet, at) for at, level in below if "vector" in level.computes)
        elif len(callers) < _DEEPEST_CALL and _may_compose(codelet, site, callers):
            if codelet.can_distribute:
                yield from (Choice(codelet, site.level, t) for t in hierarchy.teams(site.level))
            is_in_turn = hierarchy.levels[site.level].computes and not _counts_workers(codelet)
            if is_in_turn or not codelet.can_distribute:
                yield Choice(codelet, site.level)


def _may_compose(codelet: Codelet, site: Site, callers: list[Choice]) -> bool:
    """What makes plans finite, and spares the same steps in another order."""
    order = site.spectrum.codelets.index
    for caller in callers:
        other = caller.codelet
        if other.spectrum is not site.spectrum:
            continue
        if _counts_workers(other):  # What it leaves to its own level is small.
            if caller.level == site.level:
                return False
        elif other.file == codelet.file and order(other) >= order(codelet):
            return False
    return True


def _counts_workers(codelet: Codelet) -> bool:
    return "workers" in codelet.names

"""One request to the model, and all that came of it."""

from typing import Any

from pydantic import BaseModel

from kernelhub.engine.judge.verdict import Verdict
from kernelhub.engine.mep.model import Variant
from kernelhub.engine.mep.space import with_defaults
from kernelhub.engine.mep.spec import VariantSpec
from kernelhub.engine.optimize.client import Message, Reply, tokens_charged
from kernelhub.engine.optimize.tuning import Tuning

IN_PROGRESS = ("asking", "judging")
_FIGURES = ("time_ms", "speedup", "comparison", "held", "emulated", "params")


def candidate_name(round_number: int, slot: int, repair: int) -> str:
    return f"r{round_number}c{slot}" + (f"-repair{repair}" if repair else "")


class Candidate(BaseModel):
    round: int
    slot: int
    repair: int = 0
    parent: str | None = None  # the candidate whose variant this rewrites; None for the start
    messages: list[Message] = []
    reply: Reply | None = None
    # One of IN_PROGRESS, a verdict's status, or why there was nothing to judge.
    status: str = "asking"
    message: str = ""
    idea: str = ""
    spec: VariantSpec | None = None  # once tuned, with the best values first
    files: dict[str, str] = {}
    unbuilt_source: str = ""  # of an invalid candidate, for a repair that mends only its keys
    verdict: Verdict | None = None
    tuning: Tuning | None = None
    confirmation: Verdict | None = None

    @property
    def name(self) -> str:
        return candidate_name(self.round, self.slot, self.repair)

    @property
    def variant(self) -> Variant | None:
        return Variant(self.spec, self.files) if self.spec else None

    @property
    def proposed(self) -> Variant | None:
        """The variant as it was before any tuning."""
        if self.variant and self.tuning:
            return with_defaults(self.variant, self.tuning.trials[0].params)
        return self.variant

    @property
    def tokens_charged(self) -> int:
        return tokens_charged(self.messages, self.reply) if self.reply else 0

    def adopt(self, variant: Variant, verdict: Verdict) -> None:
        self.spec, self.files, self.verdict = variant.spec, dict(variant.files), verdict
        self.status, self.message = verdict.status, verdict.message

    def summary(self) -> dict[str, Any]:
        """With the latest verdict's figures, never the luckier one's."""
        latest = self.confirmation or self.verdict
        return {
            "name": self.name,
            "status": (latest or self).status,
            "message": (latest or self).message,
            **self.model_dump(include={"round", "slot", "repair", "parent", "idea"}),
            **{k: getattr(latest, k, None) for k in _FIGURES},
            "tuning": self.tuning.summary() if self.tuning else None,
            **{k: getattr(self.reply, k, None) for k in ("prompt_tokens", "completion_tokens")},
        }

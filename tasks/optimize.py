from contextlib import closing
from functools import partial
from typing import Any

from kernelhub.engine.optimize.knowledge import Knowledge
from kernelhub.engine.optimize.loop import Optimizer
from kernelhub.engine.optimize.options import OptimizeOptions
from kernelhub.patterns.selectors import advice_for
from kernelhub.profiles.selectors import metrics_of
from tasks.attempt import Attempt
from tasks.journal import JobJournal
from tasks.metered_client import MeteredClient


def optimize(attempt: Attempt) -> tuple[str, dict[str, Any]]:
    options, start = OptimizeOptions.model_validate(attempt.job.options), attempt.variant
    journal = JobJournal(attempt, options.rounds)
    knowledge = Knowledge(partial(advice_for, attempt.job), partial(metrics_of, start.revision))
    with closing(MeteredClient(attempt.job.project_id)) as client:
        optimizer = Optimizer(
            attempt.new_judge,
            start.content,
            client,
            options,
            journal,
            attempt.checkpoint,
            knowledge,
        )
        return journal.finish(optimizer.run())

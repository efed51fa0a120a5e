from contextlib import closing
from typing import Any

from kernelhub.engine.optimize.options import PortOptions
from kernelhub.engine.optimize.port import Porter
from tasks.attempt import Attempt
from tasks.journal import JobJournal
from tasks.metered_client import MeteredClient


def port(attempt: Attempt) -> tuple[str, dict[str, Any]]:
    options = PortOptions.model_validate(attempt.job.options)
    journal = JobJournal(attempt, options.rounds)
    with closing(MeteredClient(attempt.job.project_id)) as client:
        porter = Porter(
            attempt.new_judge, attempt.variant.content, client, options, journal, attempt.checkpoint
        )
        return journal.finish(porter.run())

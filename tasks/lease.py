"""How long a worker may go on with its jobs since the database last heard from it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from django.db import connection

from kernelhub.jobs.models import LAPSE

# Its jobs stop well before another worker may take them, so that none runs twice at once.
_TERM_SECONDS = LAPSE.total_seconds() * 2 / 3
_SETTLING_SECONDS = LAPSE.total_seconds() / 3


class LeaseLapsed(Exception):
    pass


def _is_remote() -> bool:
    """No network can cut SQLite off, and an import holds up its heartbeats for a whole term."""
    return connection.vendor != "sqlite"


class Lease:
    def __init__(self) -> None:
        self._renewed_at = self._unbroken_since = -math.inf
        self._can_lapse = _is_remote()

    @property
    def age(self) -> float:
        return monotonic() - self._renewed_at

    @property
    def is_valid(self) -> bool:
        return not self._can_lapse or self.age < _TERM_SECONDS

    @property
    def is_settled(self) -> bool:
        """After an outage every job looks lapsed, until the other workers are back too."""
        is_unbroken = self.age < _TERM_SECONDS
        return is_unbroken and monotonic() - self._unbroken_since > _SETTLING_SECONDS

    @contextmanager
    def renewing(self) -> Iterator[None]:
        began = monotonic()
        yield
        if self.age >= _TERM_SECONDS:
            self._unbroken_since = monotonic()
        self._renewed_at = began

    def check(self) -> None:
        if not self.is_valid:
            raise LeaseLapsed(f"no heartbeat has reached it for {_TERM_SECONDS:.0f} s")

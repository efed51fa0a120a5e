"""A model's client that keeps to its project's monthly limit on tokens."""

import threading

from django.db import connection

from kernelhub.engine.errors import BadRequest, ModelError
from kernelhub.engine.optimize.client import (
    Message,
    ModelClient,
    ModelSettings,
    Reply,
    tokens_charged,
)
from kernelhub.jobs import allowances


class MeteredClient(ModelClient):
    def __init__(self, project_id: int) -> None:
        super().__init__(ModelSettings.from_environment())
        self._project_id, self._is_closed = project_id, False
        self._thread = threading.current_thread()

    def close(self) -> None:
        self._is_closed = True
        super().close()

    def ask(self, messages: list[Message], temperature: float | None = None) -> Reply:
        """The prompt is charged first, so that a request that is cancelled is not free."""
        month, deposit = allowances.this_month(), tokens_charged(messages, Reply(text=""))
        try:
            allowances.check_tokens_left(self._project_id)
            allowances.charge_tokens(self._project_id, month, deposit)
        except BadRequest as refusal:
            raise ModelError(str(refusal)) from None
        finally:
            self._release_connection()
        cost = 0
        try:
            reply = super().ask(messages, temperature)
            cost = tokens_charged(messages, reply)
            return reply
        finally:
            if cost or not self._is_closed:
                allowances.charge_tokens(self._project_id, month, cost - deposit)
            self._release_connection()

    def _release_connection(self) -> None:
        if threading.current_thread() is not self._thread:
            connection.close()  # Each request has a thread, and may wait for minutes.

"""What Celery calls, whether `kernelhub worker` or `celery -A kernelhub worker` started it."""

import warnings
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning
from django.db import DatabaseError
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

from kernelhub.celery import WAKE_TASK, app
from kernelhub.engine.errors import KernelHubError
from kernelhub.engine.runners.devices import discover
from kernelhub.engine.runners.process import sandbox_gaps
from tasks.worker import LocalWorker

_worker: LocalWorker


@app.task(name=WAKE_TASK)  # type: ignore[untyped-decorator]
def run_jobs() -> None:
    """Returns at once, so no job can outlive the broker's patience and be delivered again."""
    _worker.wake("woken by the broker")


def run_worker(concurrency: int, allow_unsandboxed: bool) -> None:
    # Celery warns at length about root. Here submitted code runs confined, with no capabilities.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    app.conf.allow_unsandboxed = allow_unsandboxed
    alone = ("--without-gossip", "--without-mingle", "--without-heartbeat")
    app.worker_main(["--quiet", "worker", f"--concurrency={concurrency}", *alone])


def _start(sender: Any, **_: object) -> None:
    """Fails by SystemExit, since Celery would log any other error and go on without a worker."""
    global _worker
    connection_created.connect(_limit_idle_transactions)
    try:
        if sandbox_gaps() and not app.conf.get("allow_unsandboxed"):
            raise SystemExit("This host has no sandbox. See `kernelhub worker --help`.")
        _worker = LocalWorker(discover(), slots=sender.concurrency)
        _worker.start()
    except (KernelHubError, DatabaseError) as error:
        raise SystemExit(f"The worker cannot start: {error}") from None


def _limit_idle_transactions(connection: BaseDatabaseWrapper, **_: object) -> None:
    """A worker that is frozen in a transaction would keep its job's row from everyone."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET idle_in_transaction_session_timeout = '5min'")


def _stop(**_: object) -> None:
    _worker.stop()


def _leave(**_: object) -> None:
    _worker.leave()


signals.worker_init.connect(_start)
signals.worker_shutting_down.connect(_stop)
signals.worker_shutdown.connect(_leave)

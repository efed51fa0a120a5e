"""This process as a worker. One thread sends heartbeats, one claims jobs and one does chores, so
that none waits for another's locks; each job then has a thread of its own.
"""

import logging
import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from django.db import DatabaseError, InterfaceError, connection

from kernelhub import __version__
from kernelhub.celery import broker_answers
from kernelhub.engine.optimize.client import configured_model
from kernelhub.engine.runners.devices import Host
from kernelhub.history import schedules
from kernelhub.jobs import lifecycle
from kernelhub.jobs.follow_ups import queue_for_gpus
from kernelhub.jobs.log_context import logging_for
from kernelhub.jobs.models import Job, Worker
from kernelhub.results.services import register_devices
from tasks.attempt import Attempt, WorkerStopping
from tasks.cards import Cards
from tasks.execution import execute
from tasks.lease import Lease, LeaseLapsed

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.5
_HEARTBEAT_SECONDS = 4
_CHORES_SECONDS = 30


def worker_name(process_id: int) -> str:
    return f"{socket.gethostname()}:{process_id}"


class LocalWorker:
    def __init__(self, host: Host, slots: int) -> None:
        self._host, self._cards, self._lease = host, Cards(host, slots), Lease()
        self._running: dict[Attempt, threading.Thread] = {}
        self._interrupted: list[Job] = []
        self._hears_broker = True
        self._stopping, self._gone, self._woken = (threading.Event() for _ in range(3))
        self._reason = ""
        self._loops: list[threading.Thread] = []

    def start(self) -> None:
        register_devices(self._host.devices)
        self._keep_in_touch()
        self._loops = [
            _started(self._repeat, self._dispatch, self._stopping, self._woken, _HEARTBEAT_SECONDS),
            _started(self._repeat, self._do_chores, self._stopping, None, _CHORES_SECONDS),
        ]
        self._heart = _started(self._repeat, self._keep_in_touch, self._gone, None, _TICK_SECONDS)

    def wake(self, reason: str) -> None:
        self._reason = reason
        self._woken.set()

    def stop(self) -> None:
        """Running jobs go back to the queue at their next checkpoint."""
        self._stopping.set()
        self._woken.set()

    def leave(self) -> None:
        self.stop()
        for loop in self._loops:
            loop.join()
        for job_thread in list(self._running.values()):
            job_thread.join()
        self._gone.set()
        self._heart.join()
        with suppress(DatabaseError, InterfaceError):  # Then its jobs and its entry lapse.
            self._hand_back_interrupted()
            Worker.objects.filter(name=worker_name(os.getpid())).delete()

    def _repeat(
        self,
        step: Callable[[], None],
        until: threading.Event,
        sooner: threading.Event | None,
        seconds: float,
    ) -> None:
        is_failing = False
        while not until.is_set():
            try:
                step()
                is_failing = False
            except (DatabaseError, InterfaceError) as error:
                if not is_failing:
                    logger.warning("The database is unreachable: %s", _first_line(error))
                is_failing = True
                connection.close()
            except WorkerStopping:
                break
            except Exception:  # Jobs would lapse, or never start, without this thread.
                logger.exception("The worker met a bug")
            (sooner or until).wait(seconds)
        connection.close()

    def _record(self) -> Worker:
        return Worker.having(
            self._cards.described(),
            name=worker_name(os.getpid()),
            model=configured_model()[:200],
            version=__version__,
            hears_broker=self._hears_broker,
        )

    def _keep_in_touch(self) -> None:
        attempts = list(self._running)
        held = set(lifecycle.still_held(a.job for a in attempts).values_list("pk", "attempt"))
        for attempt in attempts:
            if (attempt.job.pk, attempt.job.attempt) not in held:
                attempt.lost.set()
        if self._lease.age > _HEARTBEAT_SECONDS:
            with self._lease.renewing():
                lifecycle.send_heartbeat(self._record(), [attempt.job for attempt in attempts])

    def _dispatch(self) -> None:
        """Also unasked: a wake-up can be lost, or go to a worker that cannot run the job."""
        self._woken.clear()
        reason, self._reason = self._reason or "found unasked", ""
        self._hand_back_interrupted()
        if self._lease.is_settled:
            lifecycle.recover_lapsed()
        while self._lease.is_valid and not self._stopping.is_set():
            if not (attempt := self._claim()):
                return
            self._running[attempt] = threading.Thread(
                target=self._run, args=(attempt, reason), daemon=True
            )
            self._running[attempt].start()

    def _claim(self) -> Attempt | None:
        seat = cache(partial(self._cards.seat, attempts=list(self._running)))
        job = lifecycle.claim_next(self._record(), seat)
        if not (job and (found := seat(job))):
            return None
        return Attempt(job, found.host, found.card, self._stopping, self._lease)

    def _run(self, attempt: Attempt, reason: str) -> None:
        job = attempt.job
        with logging_for(job.pk):
            place = f"{attempt.card or 'cpu'} of {worker_name(os.getpid())}"
            logger.info("Started: %s on %s, attempt %d, %s", job.kind, place, job.attempt, reason)
            try:
                execute(attempt, self._cards.is_broken)
            except (DatabaseError, InterfaceError, LeaseLapsed) as error:
                logger.warning("Interrupted, until the database is back: %s", _first_line(error))
                self._interrupted.append(job)
            finally:
                connection.close()
                del self._running[attempt]
                self.wake("next in the queue")

    def _hand_back_interrupted(self) -> None:
        while self._interrupted:
            with suppress(lifecycle.JobLost):
                lifecycle.hand_back_interrupted(self._interrupted[0], "The database failed")
            del self._interrupted[0]

    def _do_chores(self) -> None:
        self._hears_broker = broker_answers()
        self._cards.try_the_broken_again(self._stop_if_asked)
        queue_for_gpus(self._record())
        schedules.queue_due()

    def _stop_if_asked(self) -> None:
        if self._stopping.is_set():
            raise WorkerStopping


def _started(target: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]

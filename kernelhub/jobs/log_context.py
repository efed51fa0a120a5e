"""Puts a job's id on each line that is logged while it runs, whichever module logs it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_label = ContextVar("job_label", default="")


@contextmanager
def logging_for(job_id: int) -> Iterator[None]:
    token = _label.set(f"[job {job_id}] ")
    try:
        yield
    finally:
        _label.reset(token)


def label_job(record: logging.LogRecord) -> bool:
    record.job = _label.get()
    return True

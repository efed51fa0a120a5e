"""Counts of recent events, shared by the site's processes.

They have a SQLite file of their own: an import can hold the main database's write lock for half a
minute, and the site must work while Redis is down.
"""

import functools
import math
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

_SET_UP = """
PRAGMA journal_mode=WAL;
PRAGMA synchronous=NORMAL;
CREATE TABLE IF NOT EXISTS counter (key TEXT PRIMARY KEY, count INT, ends REAL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_end ON counter (ends);
"""
_ADD = "INSERT INTO counter VALUES (?, 1, ?) ON CONFLICT (key) DO UPDATE SET count = count + 1"
_lock = threading.Lock()


def count(key: str, most: int, seconds: int) -> int:
    """Adds one, in a window that opens with the first. Past `most`, returns the seconds left."""
    with _transaction() as file:
        now = time.time()
        file.execute("DELETE FROM counter WHERE ends <= ?", [now])
        file.execute(_ADD, [key, now + seconds])
        total, ends = file.execute("SELECT count, ends FROM counter WHERE key=?", [key]).fetchone()
    return math.ceil(ends - now) if total > most else 0


def take_back(key: str) -> None:
    with _transaction() as file:
        file.execute("UPDATE counter SET count = count - 1 WHERE key = ? AND count > 0", [key])


@contextmanager
def _transaction() -> Iterator[sqlite3.Connection]:
    with _lock, _opened(settings.COUNTERS_FILE) as file:
        yield file


@functools.cache
def _opened(path: Path) -> sqlite3.Connection:
    file = sqlite3.connect(path, isolation_level="IMMEDIATE", check_same_thread=False)
    file.executescript(_SET_UP)
    return file

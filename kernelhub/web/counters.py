"""Counts of recent events, shared by the site's processes.

They have a SQLite file of their own: an import can hold the main database's write lock for half a
minute, and the site must work while Redis is down.
"""

import functools
import logging
import math
import os
import sqlite3
import threading
import time
from pathlib import Path
from typing import Any

from django.conf import settings

_SET_UP = """
PRAGMA journal_mode=WAL;
PRAGMA synchronous=NORMAL;
CREATE TABLE IF NOT EXISTS counter (key TEXT PRIMARY KEY, count INT, ends REAL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_end ON counter (ends);
"""
_ADD = "INSERT INTO counter VALUES (?, 1, ?) ON CONFLICT (key) DO UPDATE SET count = count + 1"
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)  # or lost its table
_lock = threading.Lock()

logger = logging.getLogger(__name__)


def count(key: str, most: int, seconds: int) -> int:
    """Adds one, in a window that opens with the first. Past `most`, returns the seconds left."""
    now = time.time()
    ((total, ends),) = _transact(
        ("DELETE FROM counter WHERE ends <= ?", [now]),
        (_ADD, [key, now + seconds]),
        ("SELECT count, ends FROM counter WHERE key = ?", [key]),
    )
    return math.ceil(min(ends - now, seconds)) if total > most else 0


def take_back(key: str) -> None:
    _transact(("UPDATE counter SET count = count - 1 WHERE key = ? AND count > 0", [key]))


def _transact(*statements: tuple[str, list[Any]]) -> list[Any]:
    """Returns the last one's rows. A damaged file is replaced, since it holds only minutes."""
    path = settings.COUNTERS_FILE

    def attempt() -> list[Any]:
        with _opened(path, _inode_of(path)) as file:
            return [file.execute(*statement).fetchall() for statement in statements][-1]

    with _lock:
        try:
            return attempt()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in _DAMAGE:
                raise
            logger.warning("%s is damaged (%s), so its counts start again.", path, error)
        _opened.cache_clear()
        for suffix in ("-wal", "-shm", ""):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
        return attempt()


def _inode_of(path: Path) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


@functools.lru_cache(maxsize=1)
def _opened(path: Path, inode: int | None) -> sqlite3.Connection:
    """By inode too, so that every process follows when one replaces the file."""
    file = sqlite3.connect(path, isolation_level="IMMEDIATE", check_same_thread=False)
    file.executescript(_SET_UP)
    return file

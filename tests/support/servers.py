"""Private PostgreSQL and Redis servers on loopback.

As a program, it runs the command in its arguments with the tests' database on PostgreSQL.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress

import psycopg
import redis

from tests.support.tools import postgres_program


def wait_for(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Server:
    """It can be stopped and started again, on the same port."""

    def __init__(self, url, command, answers, **options):
        self.url, self._command, self._answers, self._options = url, command, answers, options

    def start(self):
        self.process = subprocess.Popen(
            self._command, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT, **self._options
        )
        wait_for(self._answers, self.url)

    def stop(self, stop_signal=signal.SIGINT):
        self.process.send_signal(stop_signal)
        self.process.wait(30)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()


@contextmanager
def restartable_postgresql():
    with tempfile.TemporaryDirectory(prefix="kernelhub-postgres-") as folder:
        owner = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(folder, "nobody")
            owner["user"] = "nobody"
        setup = ["-D", folder, "-U", "hub", "--auth=trust", "--no-sync", "--encoding=UTF8"]
        subprocess.run(
            [postgres_program("initdb"), *setup], check=True, capture_output=True, **owner
        )
        port = free_port()
        url = f"postgresql://hub@127.0.0.1:{port}/postgres"
        flags = ["-D", folder, "-h", "127.0.0.1", "-p", str(port), "-k", folder, "-F"]

        def answers():
            with suppress(psycopg.OperationalError), psycopg.connect(url):
                return True

        with Server(url, [postgres_program("postgres"), *flags], answers, **owner) as server:
            yield server


def restartable_redis():
    port = free_port()

    def answers():
        with suppress(redis.ConnectionError), redis.Redis("127.0.0.1", port) as client:
            return client.ping()

    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    return Server(f"redis://127.0.0.1:{port}/0", command, answers)


@contextmanager
def postgresql():
    with restartable_postgresql() as server:
        yield server.url


@contextmanager
def redis_server():
    with restartable_redis() as server:
        yield server.url


if __name__ == "__main__":
    with postgresql() as database:
        environment = os.environ | {"KERNELHUB_TEST_DATABASE_URL": database}
        sys.exit(subprocess.run(sys.argv[1:], env=environment).returncode)

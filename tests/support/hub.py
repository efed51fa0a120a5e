"""A hub run as users run it: by the `kernelhub` command, in processes of its own."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from tests.support.servers import wait_for

_PARENTS_OWN = ("DJANGO_SETTINGS_MODULE", "DATABASE_URL", "CELERY_BROKER_URL", "PYTHONPATH")


class Hub:
    def __init__(self, folder):
        self.folder = folder
        self.command = Path(sys.executable).with_name("kernelhub")
        self.settings = {"KERNELHUB_DATA_DIR": str(folder / "data")}
        self.processes = []
        self._log = folder / "hub.log"
        self._log.touch()

    @property
    def log(self):
        return self._log.read_text()

    def note(self, line):
        with self._log.open("a") as log:
            print(line, file=log)

    def _options(self, settings):
        inherited = {k: v for k, v in os.environ.items() if k not in _PARENTS_OWN}
        return {"env": inherited | self.settings | settings, "cwd": self.folder}

    def run(self, *arguments, **settings):
        command = [self.command, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, **self._options(settings))

    def start(self, *arguments, **settings):
        with self._log.open("a") as log:
            process = subprocess.Popen(
                [self.command, *arguments], stdout=log, stderr=log, **self._options(settings)
            )
        self.processes.append(process)
        return process

    def serve(self, *flags, **settings):
        earlier = len(self.log)
        process = self.start("serve", "--port", "0", *flags, **settings)

        def greeting():
            assert process.poll() is None, self.log
            return re.search(r"running at (\S+)/ .*?password (\S+).*Data", self.log[earlier:], re.S)

        self.url, self.password = wait_for(greeting, "the hub's greeting").groups()
        token = self.run("token", "tester").stdout.strip()
        self.settings |= {"KERNELHUB_URL": self.url, "KERNELHUB_TOKEN": token}
        self.api = httpx.Client(
            base_url=f"{self.url}/api/v1/projects/default/",
            headers={"Authorization": f"Bearer {token}"},
            timeout=60,
        )
        return process

    def get(self, route):
        return self.api.get(route).raise_for_status().json()

    def post(self, route, **body):
        return self.api.post(route, json=body).raise_for_status().json()

    def ended(self, job_id):
        def job_if_ended():
            job = self.get(f"jobs/{job_id}/")
            return job["state"] not in ("queued", "running") and job

        return wait_for(job_if_ended, f"job {job_id} to end", seconds=240)

    def workers(self):
        return self.get(f"{self.url}/api/v1/workers/")["items"]

    def start_worker(self, *flags):
        process = self.start("worker", *flags)
        wait_for(lambda: self.worker_of(process), "the worker to register")
        return process

    def worker_of(self, process):
        assert process.poll() is None, self.log
        return next((w for w in self.workers() if w["name"].endswith(f":{process.pid}")), None)

    def close(self):
        for process in reversed(self.processes):
            process.send_signal(signal.SIGTERM)
            process.wait(60)


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def all_ended(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(is_alive, processes))


def spinning_children(process):
    """Its children, once one has used enough time to be in an endless kernel."""

    def is_spinning():
        with suppress(psutil.NoSuchProcess):
            return any(child.cpu_times().user > 2 for child in descendants(process))

    wait_for(is_spinning, "the endless kernel")
    return descendants(process)

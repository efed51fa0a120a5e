"""500 jobs through three workers, while workers are killed and both servers restart."""

import random
import re
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.support import prefix_sum
from tests.support.model_server import fenced
from tests.support.servers import wait_for

pytestmark = [pytest.mark.long, pytest.mark.needs("gcc", "postgresql", "redis", "sandbox")]

MIX = {"benchmark": 120, "optimize": 20, "import": 360}
ROWS_IN_A_FILE = 20
SECONDS_BETWEEN_FAULTS = 12
LONGEST_SECONDS = 1500


class Chaos:
    def __init__(self, site, database, broker):
        self.site, self.database, self.broker = site, database, broker
        self.workers = [site.start_worker() for _ in range(3)]
        self.done = Counter()

    def kill_a_worker(self):
        (worker := self.workers.pop(0)).kill()
        worker.wait()
        self.site.note(f"Killed :{worker.pid}")
        self.workers.append(self.site.start_worker())

    def stop_a_worker(self):
        (worker := self.workers.pop(0)).terminate()
        assert worker.wait(60) == 0
        self.workers.append(self.site.start_worker())

    def crash_redis(self):
        self._restart(self.broker, signal.SIGKILL, 3)

    def crash_postgresql(self):
        self._restart(self.database, signal.SIGQUIT, 2)

    def stop_postgresql_for_longer_than_a_lapse(self):
        self._restart(self.database, signal.SIGINT, 35)

    def _restart(self, server, stop_signal, seconds):
        server.stop(stop_signal)
        time.sleep(seconds)
        server.start()

    def go_on_until(self, is_over):
        usual = [self.kill_a_worker, self.crash_postgresql, self.crash_redis, self.stop_a_worker]
        faults = [*usual, self.stop_postgresql_for_longer_than_a_lapse, *usual * 4]
        for fault in faults:
            time.sleep(SECONDS_BETWEEN_FAULTS)
            if is_over():
                return
            fault()
            self.done[fault.__name__] += 1


def submit(site, number, kind):
    """As a client would: again, for as long as the hub says that its database is away."""

    def accepted():
        if kind == "import":
            rows = "".join(f"{number},{row},{1 + row}\n" for row in range(ROWS_IN_A_FILE))
            upload = {"file": (f"{number}.csv", f"BLOCK,TILE,time_ms\n{rows}")}
            fields = {"kernel": f"imported-{number % 5}", "device": "Made-up GPU"}
            reply = site.api.post("imports/", files=upload, data=fields)
        else:
            options = {"rounds": 1, "candidates": 1} if kind == "optimize" else {}
            body = {"kind": kind, "kernel": "prefix-sum", "sizes": {"n": 300}, "options": options}
            reply = site.api.post("jobs/", json=body)
        assert reply.status_code in (202, 503), reply.text
        return reply.status_code == 202 and reply.json()["id"]

    time.sleep(0.25)  # So that submissions meet the faults too.
    return wait_for(accepted, "the hub to accept a job")


def overlaps_in(log):
    """All workers append to one log, so its order is that of events."""
    running = {}
    for line in log.splitlines():
        if killed := re.match(r"Killed (:\d+)", line):
            running = {job: pid for job, pid in running.items() if pid != killed[1]}
        elif started := re.search(r"\[job (\d+)\] Started: .*(:\d+), attempt", line):
            if started[1] in running:
                yield line
            running[started[1]] = started[2]
        elif ended := re.search(r"\[job (\d+)\] (Succeeded|Failed|Interrupted|Dropped)", line):
            running.pop(ended[1], None)


def test_the_search_for_overlaps_finds_one():
    first, second = (f"[job 1] Started: import on cpu of a:{pid}, attempt 1" for pid in (7, 8))
    assert list(overlaps_in(f"{first}\n{second}")) == [second]
    assert not list(overlaps_in(f"{first}\nKilled :7\n{second}"))


@pytest.mark.timeout(LONGEST_SECONDS + 300)
def test_every_job_ends_once_with_all_its_measurements(model_server, database, broker, site):
    def query(sql):
        with psycopg.connect(database.url) as connection:
            return connection.execute(sql).fetchall()

    def is_drained():
        return not query("SELECT 1 FROM jobs_job WHERE state IN ('queued', 'running')")

    model_server.script = lambda request: fenced(prefix_sum.FAST)
    chaos, began = Chaos(site, database, broker), time.monotonic()
    site.ended(site.post("kernels/", **prefix_sum.as_json())["job"])
    kinds = list(Counter(MIX).elements())
    random.Random(9).shuffle(kinds)
    with ThreadPoolExecutor(1) as client:
        submitted = client.submit(lambda: [submit(site, *each) for each in enumerate(kinds)])
        chaos.go_on_until(lambda: submitted.done() and is_drained())
        accepted = submitted.result()
    wait_for(is_drained, "every job to end", LONGEST_SECONDS)

    jobs = {
        pk: rest for pk, *rest in query("SELECT id, kind, state, message, result FROM jobs_job")
    }
    assert len(set(accepted) & set(jobs)) == 500
    assert len(chaos.done) == 5, "the jobs ended before every kind of fault had struck"
    assert not {pk: job[:3] for pk, job in jobs.items() if job[1] != "succeeded"}
    assert not list(overlaps_in(site.log))

    stored = dict(query("SELECT job_id, count(*) FROM results_measurement GROUP BY job_id"))
    for pk, (kind, _, _, result) in jobs.items():
        if kind == "benchmark":
            assert (stored.get(pk), result["status"]) == (1, "ok"), pk
        elif kind == "optimize":  # The start, the candidate, and its confirmation if it leads.
            assert stored.get(pk) in ((3,) if result["winner"] else (2, 3)), pk
    imported = "SELECT count(*), count(DISTINCT series_id) FROM results_measurement"
    everything = MIX["import"] * ROWS_IN_A_FILE
    assert query(f"{imported} WHERE provenance = 'imported'") == [(everything, everything)]

    ((resumed, lapsed),) = query("SELECT sum(attempt - 1), sum(lapses) FROM jobs_job")
    assert resumed > lapsed > 0, "no fault struck a running job"
    print(
        f"Soak: {len(jobs)} jobs, {sum(stored.values())} measurements, {resumed} resumptions "
        f"({lapsed} after a lapse), {dict(chaos.done)}, {time.monotonic() - began:.0f} s"
    )

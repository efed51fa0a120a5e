"""Schemathesis on every operation of the OpenAPI schema, over HTTP, with real things in paths."""

from collections import Counter, defaultdict
from urllib.parse import parse_qsl

import pytest
import schemathesis
from django.db import connection
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from kernelhub.accounts.services import create_token
from tests.hub.walk.routes import API, Route, all_routes
from tests.hub.walk.test_walk import report, sample_of
from tests.support.hub import Hub

SEED = 1
_ORDER = ["POST", "PUT", "PATCH", "GET", "DELETE"]  # Reads see what the writes stored.


class Fuzzer:
    def __init__(self, url, world):
        self.url, self.world = url, world
        self.headers = {"Authorization": f"Bearer {create_token(world.people['curator'].user)}"}
        self.statuses, self.faults = defaultdict(Counter), []

    def run(self, examples):
        config = schemathesis.Config.from_dict({"generation": {"with-security-parameters": False}})
        schema = schemathesis.openapi.from_url(f"{self.url}{API}/openapi.json", config=config)
        operations = [found.ok() for found in schema.get_all_operations()]
        operations.sort(key=lambda op: (_ORDER.index(op.method.upper()), -len(op.path)))
        for operation in operations:
            self.fuzz(operation, examples)

    def fuzz(self, operation, examples):
        route = Route(operation.method.upper(), operation.path)
        sample = sample_of(route)
        address = route.address(self.world.subjects[sample.on])
        parts = zip(route.path.split("/"), address.split("/"), strict=True)
        real = {part[1:-1]: value for part, value in parts if part.startswith("{")}
        cases = [operation.as_strategy(mode) for mode in GenerationMode]

        @seed(SEED)
        @settings(
            max_examples=examples,
            phases=[Phase.generate],
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )
        @given(st.one_of(cases), st.integers(0, 7))
        def send(case, strangeness):
            """Drawn names match nothing, so most requests have some of the sample's instead."""
            if strangeness < 7:
                case.path_parameters = real
            if strangeness < 4:
                case.query = dict(case.query or {}) | dict(parse_qsl(sample.query))
                if isinstance(case.body, dict) and isinstance(sample.body, dict):
                    case.body = case.body | sample.body
                elif sample.body and strangeness == 0:
                    case.body = sample.body
            reply = case.call(headers=self.headers, timeout=120)
            self.statuses[route][reply.status_code] += 1
            if reply.status_code >= 500:
                sent = case.path_parameters, case.query, case.body
                self.faults.append(f"{route}: {sent!a:.600}")

        send()

    def assert_sound(self, causes):
        report(self.faults and [*self.faults, *causes])
        assert set(self.statuses) == {route for route in all_routes() if route.is_api}
        total = sum(self.statuses.values(), Counter())
        assert not total.keys() & {401, 429}
        unreached = [str(route) for route, seen in self.statuses.items() if min(seen) >= 300]
        assert len(unreached) <= len(self.statuses) / 20, unreached
        assert sum(n for status, n in total.items() if status < 300) > total.total() / 3, total


def test_a_few_requests_to_each_operation_get_no_500(live_server, world, crashes):
    fuzzer = Fuzzer(live_server.url, world)
    fuzzer.run(examples=2)
    fuzzer.assert_sound(crashes)


@pytest.mark.long
@pytest.mark.timeout(900)
def test_many_requests_to_a_served_hub_get_no_500(transactional_db, world, tmp_path):
    database = connection.settings_dict
    form = "postgresql://{USER}@{HOST}:{PORT}/{NAME}" if database["HOST"] else "sqlite:///{NAME}"
    hub = Hub(tmp_path)
    hub.settings["DATABASE_URL"] = form.format(**database)
    try:
        hub.serve("--no-worker", "--no-examples")
        fuzzer = Fuzzer(hub.url, world)
        fuzzer.run(examples=16)
    finally:
        hub.close()
    fuzzer.assert_sound([hub.log[-20_000:]])

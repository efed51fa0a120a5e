"""Each route's sample request, with one value at a time made odd. No answer may be a 500."""

import json
import random
import re
from urllib.parse import parse_qsl, urlencode

import pytest
from django.http import QueryDict
from django.test import Client

from kernelhub.accounts.services import ensure_user
from kernelhub.web.api import api
from tests.hub.bad_input.test_schemathesis import SEED
from tests.hub.walk.routes import all_routes
from tests.hub.walk.samples import Sample
from tests.hub.walk.test_walk import _admin_pages, is_offered, report, sample_of
from tests.hub.walk.world import send

pytestmark = pytest.mark.long

SHARE = 0.2  # of the requests. All of them take minutes.
_FORM = "multipart/form-data"
HUGE = 10**30
TEXTS = ["a\0b", str(HUGE), "-1", "nan", "²", "x" * 5000, "9" * 5000, f"n:{HUGE}", "0001-01-01"]
VALUES = ["a\0b", "a\ud800", "x" * 5000, str(HUGE), HUGE, 10**400, -1, float("nan"), 1e308, None]
VALUES += [["\ud800"], {"\ud800\0": 1}, {"n": HUGE}, {"n": "\0"}, {"n": float("nan")}]
FILES = [b"", b"\xff\xfe\0", b"PK\3\4", b"\x1f\x8b", b"a\0b,time_ms\n1e999,1\n"]


@pytest.fixture
def asked(monkeypatch):
    """The names that views look up in a query or a form, so that no list of them can go stale."""
    names = set()

    def noting(method):
        def noted(self, name, *rest):
            names.add(name)
            return method(self, name, *rest)

        return noted

    for method in ("__getitem__", "__contains__", "getlist"):
        monkeypatch.setattr(QueryDict, method, noting(getattr(QueryDict, method)))
    return names


def _keys_of(schema):
    """The keys of a body, each with its own schema, as OpenAPI has them."""
    if "$ref" in schema:
        schema = api.get_openapi_schema()["components"]["schemas"][schema["$ref"].split("/")[-1]]
    inner = [*schema.get("anyOf", []), *schema.get("allOf", []), schema.get("items")]
    return schema.get("properties") or {
        key: own for part in inner if part for key, own in _keys_of(part).items()
    }


def _odd_bodies(body, schema):
    if isinstance(body, list) and body:
        yield from ([odd, *body[1:]] for odd in _odd_bodies(body[0], schema))
    elif isinstance(body, dict):
        for key, own in ({key: {} for key in body} | _keys_of(schema)).items():
            yield from (body | {key: odd} for odd in _odd_bodies(body.get(key), own))
    yield from VALUES


def _odd_requests(route, world, names):
    """As triples of the path's values, the query and the body."""
    sample = sample_of(route)
    values, query, body = world.subjects[sample.on], dict(parse_qsl(sample.query)), sample.body
    for name in values:
        if route.address(values | {name: "x"}) != route.address(values):
            yield from ((values | {name: odd}, query, body) for odd in (str(HUGE), "%ED%A0%80"))
    in_query, in_form = (names, []) if route.method == "GET" else ([], names)
    if route.is_api:
        operation = api.get_openapi_schema()["paths"][route.path][route.method.lower()]
        in_query = [p["name"] for p in operation["parameters"] if p["in"] == "query"]
        bodies = operation.get("requestBody", {}).get("content", {})
        if content := bodies.get("application/json"):
            yield from ((values, query, odd) for odd in _odd_bodies(body or {}, content["schema"]))
        in_form = [] if content else _keys_of(bodies.get(_FORM, {}).get("schema", {}))
    for name in sorted(set(in_query) - {"limit", "offset"}):
        yield from ((values, query | {name: odd}, body) for odd in TEXTS)
    for name in sorted(in_form):
        odds = FILES if isinstance((body or {}).get(name), bytes) else TEXTS
        yield from ((values, query, (body or {}) | {name: odd}) for odd in odds)


def _send(route, world, values, query, body):
    sample, person = sample_of(route), world.people["curator"]
    arguments = sample.arguments(route, world.project)
    if "content_type" in arguments:
        arguments["data"] = json.dumps(body or {})
    elif arguments:
        arguments["data"] |= Sample(body=body).arguments(route, world.project)["data"]
    client = person.client if route.is_api else person.browser
    return send(client, route.method, f"{route.address(values)}?{urlencode(query)}", **arguments)


def _odd_admin_requests(page):
    """With the names that the list's own links and actions have, as pairs of query and form."""
    for name in sorted({"q", "p", "o", *re.findall(r"[?;](\w+)=", page)}):
        yield from (({name: odd}, {}) for odd in TEXTS)
    actions = page.partition('<select name="action"')[2].partition("</select>")[0]
    for action in re.findall(r'value="(\w+)"', actions):
        yield from (({}, {"action": action, "_selected_action": odd}) for odd in TEXTS)


def _some(requests):
    draw = random.Random(SEED)
    return [request for request in requests if draw.random() < SHARE]


def test_no_odd_value_breaks_a_page_or_a_route(world, asked, crashes):
    requests = []
    for route in filter(is_offered, all_routes()):
        sample = sample_of(route)
        asked.clear()
        _send(route, world, world.subjects[sample.on], parse_qsl(sample.query), sample.body)
        names = asked - {"csrfmiddlewaretoken"}
        requests += [(route, world, *odd) for odd in _odd_requests(route, world, names)]
    assert len(requests) > 5000
    broken = (request for request in _some(requests) if _send(*request).status >= 500)
    report([f"{route} {odd!a:.300}: {crashes[-1]}" for route, _, *odd in broken])


def test_no_odd_value_breaks_a_list_of_the_admin(world, crashes):
    browser, requests, faults = Client(), [], []
    browser.force_login(ensure_user("root", admin=True))
    for address in (page for page in _admin_pages() if re.fullmatch(r"(/\w+){3}/", page)):
        page = send(browser, "GET", address).text
        requests += [(address, *odd) for odd in _odd_admin_requests(page)]
    assert len(requests) > 500
    for address, query, form in _some(requests):
        if send(browser, "POST" if form else "GET", address, data=form or query).status >= 500:
            faults.append(f"{address} {form or query!a:.300}: {crashes[-1]}")
    report(faults)

"""Every route, as each role, as an outsider and as nobody.

A new route is found by itself. If it writes, or takes more than a viewer, give it a row in
`samples.py`; if its address names a new kind of thing, give `world.py` one.
"""

import difflib
import html
import re
from urllib.parse import urljoin, urlsplit

import pytest
from django.contrib import admin
from django.urls import resolve

from tests.hub.walk import world as worlds
from tests.hub.walk.routes import API, Route, all_routes, patterns, template_of
from tests.hub.walk.samples import SAMPLES, Sample
from tests.hub.walk.world import ROLES, Nobody, World, send, undone
from tests.patch.applications import App

_LINK = re.compile(r'<a [^>]*href="(/[^"]*)"')
_POSTING_FORM = re.compile(r'<form [^>]*method="post"(?:[^>]* action="([^"]*)")?')
_PROBES = "q=zebra&search=zebra&device=zebra&kernel=imported-kernel&project=vault"


@pytest.fixture(scope="module")
def smoother(tmp_path_factory):
    return App(tmp_path_factory.mktemp("smoother"), "smoother", "smooth")


@pytest.fixture
def outsider():
    return worlds.outsider()


@pytest.fixture
def world(outsider, smoother):
    return World(smoother)


def sample_of(route):
    """A method that has no row is sent to the subject of the page's GET."""
    on = SAMPLES.get(str(Route("GET", route.path)), Sample()).on
    return SAMPLES.get(str(route), Sample(on=on))


def ask(person, route, world, query=None, on=None, **values):
    sample = sample_of(route)
    address = route.address(world.subjects[on or sample.on] | values)
    client = person.client if route.is_api else person.browser
    arguments = sample.arguments(route, world.project)
    return send(client, route.method, f"{address}?{query or sample.query}", **arguments)


def is_offered(route):
    """A page takes a POST only if the table says so."""
    return route.method == "GET" or str(route) in SAMPLES


def may(role, route):
    takes = sample_of(route).takes.replace("owner", "curator")
    return takes not in ROLES or ROLES.index(role) >= ROLES.index(takes)


def report(faults):
    assert not faults, "\n" + "\n".join(dict.fromkeys(faults))


def test_the_table_and_the_routes_agree():
    routes = all_routes()
    assert set(SAMPLES) <= set(map(str, routes))
    assert not [str(r) for r in routes if r.is_api and r.method != "GET" and not is_offered(r)]
    undescribed = {path for path, _ in patterns("api")} - {route.path for route in routes}
    assert undescribed == {f"{API}/", f"{API}/docs", f"{API}/openapi.json"}


def test_each_role_reaches_what_it_may_and_changes_nothing_else(world):
    """Left to the long run: a higher role repeating what a lower one may do."""
    report([*_as_nobody(world), *_as_each_role(world, repeats=False)])


@pytest.mark.long
def test_a_higher_role_reaches_all_that_a_lower_one_does(world):
    faults = list(_as_each_role(world, repeats=True))
    for job in world.project.jobs.all():  # Each kind has a page of its own.
        for role, person in world.people.items():
            reply = ask(person, route := Route("GET", "/jobs/{job_id}/"), world, jobs=job.pk)
            faults += [f"{job.kind} as {role}: {f}" for f in _faults(role, route, reply, world)]
    report(faults)


def _as_nobody(world):
    nobody = Nobody()
    nobody.client = world.people["curator"].browser  # A session is no token.
    for route in all_routes():
        if sample_of(Route("POST", route.path)).takes != "anyone":
            reply = ask(nobody, route, world)
            is_refused = reply.status == 401 if route.is_api else reply.asks_to_sign_in
            if reply.written or not is_refused:
                yield f"{route} as nobody: {reply.status}"


def _as_each_role(world, repeats):
    for route in all_routes():
        lowest = next(index for index, role in enumerate(ROLES) if may(role, route))
        if not is_offered(route):
            roles = ["curator"] if repeats else []
        else:
            roles = ROLES[lowest + 1 :] if repeats else ROLES[: lowest + 1]
        for role in roles:
            reply = ask(world.people[role], route, world)
            yield from (f"{route} as {role}: {f}" for f in _faults(role, route, reply, world))


def _faults(role, route, reply, world):
    sample = sample_of(route)
    must_write = route.method != "GET" and is_offered(route) and may(role, route)
    if reply.written and not must_write:
        yield f"wrote to {reply.written}"
    if not is_offered(route):
        expected = (200, 302, 400, 405)
    elif not may(role, route):
        expected = (404,) if sample.takes == "owner" else (403,)
    elif route.method == "GET":
        has_twin = not route.is_api and str(Route("POST", route.path)) in SAMPLES
        expected = (200, 405) if has_twin else (200,)
    else:
        expected = (200, 201, 202, 204, 302)
        if sample.writes and not reply.written:
            yield "wrote nothing, so the sample does not reach it"
    if reply.status not in expected:
        yield f"{reply.status}, not {expected}: {_gist(reply)}"
    if reply.status == 200 and route.method == "GET" and not route.is_api:
        yield from _wrong_offers(role, route.address(world.subjects[sample.on]), reply.text)


def _wrong_offers(role, page, text):
    """Forms that the table lacks, and links and buttons that would only be refused."""
    offers = [("GET", link) for link in _LINK.findall(text)]
    offers += [("POST", action) for action in _POSTING_FORM.findall(text)]
    offers += [("POST", action) for action in re.findall(r'formaction="([^"]*)"', text)]
    for method, address in set(offers):
        path = urlsplit(urljoin(page, html.unescape(address))).path
        route = Route(method, template_of(resolve(path).route))
        if path.startswith("/admin/"):
            is_allowed = role == "curator"
        else:
            is_own = path.endswith((f"/members/{role}/remove/", "/revoke/"))
            is_allowed = is_own or (is_offered(route) and may(role, route))
        if not is_allowed:
            yield f"offers {route}"


def _gist(reply):
    main = reply.text.partition("<main")[2] or reply.text
    return " ".join(re.sub("<[^>]*>", " ", main).split())[:200]


@pytest.mark.parametrize("pries", [False, pytest.param(True, marks=pytest.mark.long)])
def test_an_outsider_gets_the_same_answers_as_if_the_project_did_not_exist(
    outsider, smoother, pries
):
    """So no name, count or device of it shows anywhere.

    One who pries also opens the admin, and tries its names in filters and its ids in their project.
    """

    def answers():
        found = {address: send(outsider.browser, "GET", address) for address in admin_pages}
        for route in filter(is_offered, all_routes()):
            if sample_of(route).takes in ("anyone", "user"):
                continue
            if not pries:
                found[str(route)] = ask(outsider, route, world)
            elif route.method == "GET":
                found[f"{route}, probed"] = ask(outsider, route, world, _PROBES, projects="own")
            if pries and "{project}" in route.path and "id}/" in route.path:
                found[f"{route}, in own"] = ask(outsider, route, world, projects="own")
        return found

    with undone():
        world = World(smoother)
        admin_pages = list(_admin_pages()) if pries else []
        present = answers()
        seen_by_viewer = ask(world.people["viewer"], Route("GET", "/search/"), world, "q=zebra")
    absent = answers()
    assert "Zebra</mark> stripes" in seen_by_viewer.text
    faults = [f"{name}: wrote {reply.written}" for name, reply in present.items() if reply.written]
    for name, reply in present.items():
        if name.startswith("GET /devices/"):  # The queues are shared, so their lengths show.
            shown = reply.text.partition('hx-select="#live"')[2]  # Before that, probes are echoed.
            assert ("Workers" in shown, "zebra" in shown.lower()) == (True, False)
        elif reply.status >= 500 or reply != absent[name]:
            lines = difflib.unified_diff(*(r.text.splitlines() for r in (absent[name], reply)), n=0)
            faults.append(f"{name}: {reply.status}, {absent[name].status} {list(lines)[3:7]}"[:600])
    report(faults)


def _admin_pages():
    """Each list, searched too, and the pages of the newest row of each model."""
    yield "/admin/"
    for model in admin.site._registry:
        root = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        yield from (root, f"{root}?q=zebra")
        if row := model._default_manager.order_by("pk").last():
            yield from (f"{root}{row.pk}/{page}/" for page in ("change", "history", "delete"))


@pytest.mark.long
def test_the_admin_opens_to_the_curator_alone(world):
    nobody, faults, opened = Nobody(), [], 0
    for address in _admin_pages():
        for role in ROLES[:2]:
            if (status := send(world.people[role].browser, "GET", address).status) != 403:
                faults.append(f"{address} as {role}: {status}")
        if not send(nobody.browser, "GET", address).asks_to_sign_in:
            faults.append(f"{address} as nobody")
        reply = send(world.people["curator"].browser, "GET", address)
        opened += reply.status == 200
        if reply.status >= 500 or reply.written:
            faults.append(f"{address} as curator: {reply.status} {reply.written}")
    report(faults)
    assert opened > len(admin.site._registry)


@pytest.mark.long
def test_no_route_fails_on_a_kernel_with_no_mep_and_no_source(world):
    usual, imported, faults = world.subjects["usual"], world.subjects["imported"], []
    for route in filter(is_offered, all_routes()):
        if route.address(usual) != route.address(imported):
            reply = ask(world.people["curator"], route, world, on="imported")
            if reply.status >= 500:
                faults.append(f"{route}: {reply.status}")
    report(faults)

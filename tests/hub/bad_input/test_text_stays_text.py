import csv
import io

import pytest

from kernelhub.web.downloads import download
from tests.hub.bad_input.marking import FORMULA, TAG, mark_every_text
from tests.hub.walk.routes import all_routes
from tests.hub.walk.test_walk import _admin_pages, report, sample_of


def addresses_in(world):
    yield from (job.get_absolute_url() for job in world.project.jobs.all())
    for route in (route for route in all_routes() if route.method == "GET"):
        sample = sample_of(route)
        query = sample.query.replace("variant=zebra", "")
        for subject in (sample.on, "imported"):
            yield f"{route.address(world.subjects[subject])}?{query}"


@pytest.mark.long
def test_no_page_or_csv_takes_a_stored_text_for_more(world):
    mark_every_text()
    curator, faults, pages, cells = world.people["curator"], [], 0, 0
    for address in {*addresses_in(world), *_admin_pages()}:
        reply = (curator.client if address.startswith("/api/") else curator.browser).get(address)
        kind, text = reply["Content-Type"], reply.getvalue().decode(errors="replace")
        if kind.startswith("text/html"):
            pages += "&lt;b id=mark&gt;" in text
            faults += [address] * (TAG in text)
        elif kind.startswith("text/csv"):
            marked = [c for row in csv.reader(io.StringIO(text)) for c in row if FORMULA in c]
            cells += len(marked)
            faults += [f"{address}: {cell}" for cell in marked if cell.startswith(FORMULA)]
        assert reply["X-Content-Type-Options"] == "nosniff"
    report(faults)
    assert (pages > 60, cells > 20) == (True, True)


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ('a"; b\r\nSet-Cookie: c.csv', r'attachment; filename="a\"; b Set-Cookie: c.csv"'),
        ("größe\x1b.csv", "attachment; filename*=utf-8''gr%C3%B6%C3%9Fe%1B.csv"),
    ],
)
def test_a_file_name_cannot_leave_its_header(name, header):
    assert download(name, [], "text/csv")["Content-Disposition"] == header

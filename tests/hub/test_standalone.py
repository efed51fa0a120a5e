import io
import zipfile

import pytest

from kernelhub.accounts.models import Project
from kernelhub.catalog.services import submit_kernel
from kernelhub.engine.mep.bundle import Bundle
from tests.hub.records import variant_of
from tests.standalone.building import make
from tests.support import prefix_sum


def archive_in(reply):
    return zipfile.ZipFile(io.BytesIO(reply.getvalue()))


def route(variant, query=""):
    return f"kernels/prefix-sum/variants/{variant.pk}/standalone/{query}"


def test_the_variants_page_links_to_an_archive_with_both_sources(browser, original):
    fast = variant_of(original, 'fast "one"/../2', prefix_sum.FAST)
    link = f"/variants/{fast.pk}/standalone/"
    assert f'href="{link}"' in browser.get(fast.get_absolute_url()).text
    reply, folder = browser.get(link), "prefix-sum-fast-one2-standalone"
    assert reply["Content-Disposition"] == f'attachment; filename="{folder}.zip"'
    archive = archive_in(reply)
    assert archive.read(f"{folder}/original/original.c").decode() == prefix_sum.ORIGINAL
    assert archive.read(f"{folder}/variant/{fast.content.spec.source}").decode() == prefix_sum.FAST


@pytest.mark.long
@pytest.mark.needs("gcc")
def test_the_routes_archive_builds_and_passes(api, original, tmp_path):
    fast = variant_of(original, "fast", prefix_sum.FAST)
    archive_in(api.get(route(fast, "?sizes=n:300"))).extractall(tmp_path)
    status, printed = make(tmp_path / "prefix-sum-fast-standalone", "check")
    assert (status, "variant at n=300 is right" in printed) == (0, True), printed


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("?params=TILE", "a list such as TILE:16"),
        ("?sizes=n:many", "a list such as M:64"),
        ("?sizes=n:99999999999", "the limit is 8,192 MiB"),
        ("?params=TILE:4", "no parameter"),
    ],
)
def test_a_bad_choice_is_refused_with_its_cause(api, browser, original, query, cause):
    reply = api.get(route(original, query))
    assert (reply.status_code, cause in reply.json()["detail"]) == (400, True)
    assert cause in browser.get(f"/variants/{original.pk}/standalone/{query}", follow=True).text


def test_it_needs_a_sign_in_and_is_found_only_under_its_own_project(api, client, original, user):
    other = Project.objects.create(slug="other", name="Other", access="contributor")
    variant = submit_kernel(other, Bundle(prefix_sum.mep()), user).variant
    assert client.get(f"/variants/{variant.pk}/standalone/").url.startswith("/accounts/login/")
    assert api.get(route(variant)).status_code == 404
    assert api.get(f"/api/v1/projects/other/{route(variant)}").status_code == 200

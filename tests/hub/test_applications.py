import json

import pytest
from typer.testing import CliRunner

from kernelhub.accounts.models import Project
from kernelhub.accounts.services import create_token
from kernelhub.applications.models import Validation
from kernelhub.catalog.models import Variant
from kernelhub.catalog.services import submit_kernel
from kernelhub.cli.main import app as kernelhub
from kernelhub.engine.mep.bundle import Bundle
from kernelhub.engine.patch.builder import build_patch
from tests.hub.records import measured
from tests.patch.applications import RUNNING_SUM, App, edited

ROUTE = "kernels/smooth/validations/"
REPORT = {
    "status": "ok",
    "message": "",
    "recipe": {"build": "make <b>all</b>", "run": "./smoother"},
    "before_ms": [300, 301, 299, 300, 300],
    "after_ms": [200, 201, 199, 200, 200],
    "mep": {"status": "ok", "speedup": 42, "comparison": "faster", "device": "Made-up CPU"},
}


@pytest.fixture(scope="module")
def smoother(tmp_path_factory):
    return App(tmp_path_factory.mktemp("smoother"), "smoother", "smooth")


def stored(project, smoother, content):
    submit_kernel(project, Bundle(smoother.mep, {"fast": content}), None)
    return Variant.objects.get(name="fast")


@pytest.fixture
def variant(project, smoother):
    source = edited(RUNNING_SUM, "sum / WIDTH", "sum / WIDTH + 0 * UNROLL")
    return stored(project, smoother, smoother.variant(source, params={"UNROLL": [1, 4]}))


def test_the_routes_and_the_page_give_the_commands_patch(api, browser, variant, smoother):
    expected = build_patch(smoother.mep, variant.content, {"UNROLL": 4})
    assert b"+#define UNROLL 4\n" in expected.content
    route, query = f"kernels/smooth/variants/{variant.pk}/patch/", "?params=UNROLL:4"
    assert api.get(route + query).json() == expected.summary()
    assert api.get(f"{route}download/{query}").getvalue() == expected.content
    download = browser.get(f"/variants/{variant.pk}/patch/download/{query}")
    assert download.getvalue() == expected.content
    assert download["Content-Disposition"] == 'attachment; filename="smooth-fast.patch"'
    assert api.get(f"{route}?params=UNROLL=3").json()["detail"] == "UNROLL=3 is not one of: 1, 4"
    assert browser.get(f"/variants/{variant.pk}/patch/?params=X").status_code == 400


def test_the_download_has_the_fastest_parameters(browser, variant):
    measured(variant, 5.0, params={"UNROLL": 1})
    measured(variant, 2.0, params={"UNROLL": 4})
    assert "patch/download/?params=UNROLL%3A4" in browser.get(variant.get_absolute_url()).text


def test_the_patchs_page_warns_unless_the_judge_accepted_it(browser, variant):
    page = f"/variants/{variant.pk}/patch/"
    assert "has no verdict" in browser.get(page).text
    measured(variant, 2.0, params={"UNROLL": 1})
    measured(variant, None, params={"UNROLL": 4})
    assert "notice warn" not in browser.get(page).text
    assert "The judge rejected" in browser.get(f"{page}?params=UNROLL=4").text


def test_edits_by_hand_are_shown_before_a_download(browser, project, smoother):
    source = edited(RUNNING_SUM, "i < count", "i <= LAST")
    variant = stored(project, smoother, smoother.variant(source, defines={"LAST": "SAMPLES - 1"}))
    download = f"/variants/{variant.pk}/patch/download/"
    assert "src/filter.c:8" in browser.get(download).text
    assert b"+#error" in browser.get(f"{download}?anyway").getvalue()


def test_a_handwritten_mep_offers_no_patch(api, browser, original):
    assert "In the application" not in browser.get(original.get_absolute_url()).text
    reply = api.get(f"kernels/prefix-sum/variants/{original.pk}/patch/")
    assert (reply.status_code, "was not extracted" in reply.json()["detail"]) == (400, True)


def test_a_validation_is_shown_beside_the_meps_speed_up(api, browser, admin_client, variant):
    reply = api.post(ROUTE, {"variant": "fast", "report": REPORT}).json()
    assert (reply["speedup"], reply["comparison"]) == (1.5, "faster")
    assert reply["report"]["params"] == {"UNROLL": 1}
    assert api.get(f"{ROUTE}?variant=fast").json()["items"] == [reply]
    assert api.get(f"{ROUTE}?variant=original").json()["items"] == []
    page = browser.get(reply["url"]).text
    assert all(text in page for text in ("1.50×", "42.0×", "make &lt;b&gt;all"))
    assert "smooth" in admin_client.get("/admin/applications/validation/?q=fast").text
    assert (
        admin_client.get(f"/admin/applications/validation/{reply['id']}/change/").status_code == 200
    )


@pytest.mark.parametrize(
    "change",
    [
        {"status": "output_differs"},
        {"after_ms": [1]},
        {"after_ms": [0] * 5},
        {"after_ms": [float("nan")] * 5},
        {"params": {"OTHER": 1}},
        {"message": "\0"},
        {"speedup": 100},
    ],
    ids=str,
)
def test_an_impossible_report_is_refused(api, variant, change):
    assert api.post(ROUTE, {"variant": variant.pk, "report": REPORT | change}).status_code == 400
    assert not Validation.objects.exists()


def test_a_variant_is_reached_only_by_its_own_project_and_a_sign_in(api, client, variant):
    assert client.get(f"/variants/{variant.pk}/patch/download/").status_code == 302
    Project.objects.create(slug="theirs", name="Theirs", access="contributor")
    kernel = "/api/v1/projects/theirs/kernels/smooth"
    replies = [
        api.get(f"{kernel}/variants/{variant.pk}/patch/download/"),
        api.get(f"{kernel}/validations/"),
        api.post(f"{kernel}/validations/", {"variant": variant.pk, "report": REPORT}),
    ]
    assert [reply.status_code for reply in replies] == [404] * 3


@pytest.fixture
def validate(live_server, smoother, tmp_path):
    (source := tmp_path / "running.c").write_text(RUNNING_SUM)
    command = ["validate", str(smoother.write_mep()), "--variant", str(source), "--json"]
    command += ["--root", str(smoother.root), "--build", "make", "--run", "./smoother"]
    command += ["--ignore", "elapsed", "--repeats", "1", "--no-judge"]

    def run(token):
        environment = {"KERNELHUB_URL": live_server.url, "KERNELHUB_TOKEN": token}
        result = CliRunner().invoke(kernelhub, command, env=environment)
        return result.exit_code, json.loads(result.stdout)

    return run


@pytest.mark.needs("gcc")
def test_the_command_sends_what_the_hub_lacks_and_records(validate, live_server, user):
    code, result = validate(create_token(user))
    validation = Validation.objects.get()
    assert (code, validation.variant.name, validation.speedup) == (0, "running", result["speedup"])
    assert result["url"] == live_server.url + validation.get_absolute_url()


@pytest.mark.long
@pytest.mark.needs("gcc")
def test_a_hub_that_refuses_does_not_cost_the_result(validate, live_server):
    code, result = validate("made-up-and-wrong")
    assert (code, result["status"], result["url"]) == (2, "ok", None)

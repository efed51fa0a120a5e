import pytest
from django.core.exceptions import PermissionDenied

from kernelhub.accounts.models import Action
from kernelhub.jobs.models import Job
from kernelhub.jobs.services import create_job
from kernelhub.results import curation
from kernelhub.results.best import best_of
from kernelhub.results.models import Device, Measurement, Ranking, Series
from kernelhub.results.recording import record
from tests.hub.curating import act, address, answer, ask, listed
from tests.hub.records import imported, imported_variant, measured, variant_of


@pytest.fixture(autouse=True)
def _curator(project, user):
    project.memberships.create(user=user, role="curator")


@pytest.fixture
def variant(project):
    """Its configurations take 1, 2 and 3 ms, and one failed."""
    variant = imported_variant(project)
    record(imported(variant, n or None, params={"tile": n}) for n in range(4))
    return variant


def taking(time_ms, model=Series):
    return model.objects.get(time_ms=time_ms)


def best(variant):
    return best_of(variant.revision, Device.objects.get()).time_ms


def test_the_queue_says_why_and_an_approval_ranks_at_once(browser, original):
    measured(original, 8.0)
    why = "Faster than <b>memory</b> allows"
    held = measured(variant_of(original, "quick"), 2.0, held=why, samples_ms=[1.9, 2.1])
    for address_ in ("/admin/", "/admin/results/measurement/?review=held", address(held)):
        page = browser.get(address_).text
        shown = ("than &lt;b&gt;memory", "2.00 ms", "8.00 ms", "1.90 ms")
        assert [text for text in shown if text not in page] == []
    assert best(original) == 8
    assert "1 measurement accepted." in act(browser, "approve", held, reason="It fits L2").text
    assert best(original) == 2
    assert "Nothing is waiting" in browser.get("/admin/").text
    assert "It fits L2" in browser.get(address(held)).text


def test_nothing_happens_without_a_reason(browser, variant):
    asked = ask(browser, "reject", taking(1, Measurement))
    assert "is required" in answer(browser, asked, reason="  ").text
    assert (best(variant), Action.objects.count()) == (1, 0)


def test_a_rejection_shows_its_latest_reason_on_the_site(browser, variant):
    for action, reason in [("reject", "First"), ("approve", "Second"), ("reject", "Throttled")]:
        act(browser, action, taking(1, Measurement), reason=reason)
    page = browser.get(variant.get_absolute_url()).text
    assert ("Throttled" in page, "First" in page, best(variant)) == (True, False, 2)


def test_select_all_keeps_to_the_filter_and_the_log_finds_the_rows(browser, variant):
    record(imported(variant, 5.0, params={"n": n}, review="held") for n in range(60))
    held = Measurement.objects.filter(review="held")
    ids = set(held.values_list("pk", flat=True))
    act(browser, "reject", held[0], query="?review=held", select_all=True, reason="Bad clock")
    assert set(Measurement.objects.filter(review="rejected").values_list("pk", flat=True)) == ids
    (entry,) = listed(browser, Action, "?q=clock")
    assert str(entry) == "member rejected 60 measurements of imported-kernel"
    assert {row.pk for row in listed(browser, Measurement, f"?logged={entry.pk}&all=")} == ids


def test_select_all_does_not_approve_what_arrived_after_the_question(browser, variant):
    record([imported(variant, 0.5, review="held")])
    asked = ask(browser, "approve", taking(0.5, Measurement), query="?review=held", select_all=True)
    record([imported(variant, 0.1, review="held")])
    assert "selection has changed" in answer(browser, asked).text
    assert best(variant) == 1


def test_all_results_of_a_job_a_series_or_a_variant_go_together(browser, project, variant):
    job = Job.objects.create(project=project, kind="import")
    record(imported(variant, n / 10, params={"n": n}, job_id=job.pk) for n in (1, 2))
    assert "2 measurements rejected." in act(browser, "reject", job).text
    act(browser, "reject", taking(1))
    assert best(variant) == 2
    assert "3 measurements accepted." in act(browser, "approve", variant).text
    assert best(variant) == 0.1


def test_a_pin_is_the_answer_until_it_is_moved_or_lifted(browser, variant):
    act(browser, "pin", taking(3), reason="Fewer registers")
    assert (best(variant), Ranking.objects.get().pin_reason) == (3, "Fewer registers")
    act(browser, "pin", taking(2, Measurement))
    assert listed(browser, Series, "?outcome=pinned") == [taking(2)]
    act(browser, "unpin", *Series.objects.all())
    assert (best(variant), Ranking.objects.get().pin_reason) == (1, "")
    assert [entry.verb for entry in Action.objects.all()] == ["unpinned", "pinned", "pinned"]


def test_pins_in_several_rankings_are_made_together(browser, variant):
    record(imported(variant, 7.0, sizes={"n": n}) for n in (1, 2))
    act(browser, "pin", taking(3), *Series.objects.filter(time_ms=7))
    pins = Ranking.objects.order_by("pk").values_list("pinned__ranking", "pinned__time_ms")
    assert list(pins) == list(
        zip(sorted(r.pk for r in Ranking.objects.all()), [3, 7, 7], strict=True)
    )


def test_pins_that_make_no_sense_are_refused(browser, variant):
    assert "no accepted time" in ask(browser, "pin", taking(None)).text
    assert "takes one pin" in ask(browser, "pin", taking(2), taking(3)).text
    assert "Nothing to unpin" in ask(browser, "unpin", taking(2)).text


def test_only_a_curator_is_led_from_a_ranking_to_the_admin(browser, user, variant):
    ranking = Ranking.objects.get()
    query = f"?ranking={ranking.pk}&outcome=timed"
    assert query.replace("&", "&amp;") in browser.get(ranking.get_absolute_url()).text
    assert [series.time_ms for series in listed(browser, Series, query)] == [1, 2, 3]
    user.memberships.update(role="contributor")
    assert "/admin/" not in browser.get(ranking.get_absolute_url()).text
    with pytest.raises(PermissionDenied):
        curation.pin(user, Series.objects.filter(time_ms=2), "Mine")


def test_a_jobs_page_says_that_its_results_were_rejected(original, user, browser):
    job = create_job(Job.Kind.BENCHMARK, original, user)
    own, other = measured(original, 1.0), measured(original, 2.0)
    Measurement.objects.filter(pk=own.pk).update(job=job)

    def notices():
        page = browser.get(job.get_absolute_url()).text
        return "has since rejected 1 of this job's results" in page, "rejected by a curator" in page

    act(browser, "reject", other)
    assert notices() == (False, False)
    act(browser, "reject", own)
    assert notices() == (True, True)
    act(browser, "approve", own)
    assert notices() == (False, False)

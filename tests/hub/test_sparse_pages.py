"""Pages with little to show promise nothing that is not there."""

from kernelhub.results.models import Series
from kernelhub.results.recording import record
from tests.hub.records import imported, imported_variant


def test_one_point_gets_no_chart_and_an_import_no_advice_to_schedule(browser, project):
    record([imported(imported_variant(project, "gemm"), 2.0, "A100")])
    assert "A chart takes two points" in browser.get(f"/series/{Series.objects.get().pk}/").text
    history = browser.get("/kernels/default/gemm/history/").text
    assert "import its results again" in history
    assert "schedule benchmarks" not in history


def test_a_kernel_timed_only_at_other_sizes_is_not_called_untimed(browser, original):
    record([imported(original, 2.0, "A100", sizes=dict.fromkeys(original.revision.spec.sizes, 7))])
    assert "No time yet at its MEP's sizes" in browser.get("/kernels/").text

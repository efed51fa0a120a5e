import pytest
from playwright.sync_api import expect

from tests.compare.spaces import record_space
from tests.hub.bad_input.conftest import smoother, world  # noqa: F401
from tests.hub.bad_input.marking import MARK, TAG, mark_every_text
from tests.hub.bad_input.test_text_stays_text import addresses_in

pytestmark = pytest.mark.needs("chromium")

_HOVER = """plot => {
  const first = trace => (trace.type === "heatmap" ? [0, 0] : 0);
  const points = plot.data.map((trace, n) => ({ curveNumber: n, pointNumber: first(trace) }));
  Plotly.Fx.hover(plot, points);
}"""


def test_the_api_reference_works_and_a_script_put_into_a_page_does_not(page):
    page.goto("/api/v1/docs")
    expect(page.get_by_role("button", name="Authorize").first).to_be_visible()
    page.goto("/")
    assert page.faults == []
    with page.expect_console_message(lambda message: "Content Security Policy" in message.text):
        page.evaluate("""document.body.innerHTML = '<svg><svg onload="window.ran = true">'""")
    assert not page.evaluate("window.ran")
    page.faults.clear()


@pytest.mark.long
def test_every_chart_draws_stored_names_as_text(page, world, sign_in):  # noqa: F811
    original = world.project.kernels.get(name="prefix-sum").revision.original
    record_space(original, ("A", "B"), 4, [{"n": 8}, {"n": 64}], kind=MARK)
    mark_every_text()
    curator, charts, marked = world.people["curator"], 0, 0
    sign_in(page, curator.user)
    space = f"{original.kernel.get_absolute_url()}compare/space/?variant={original.pk}&sizes=n:64"
    for address in sorted({space, *(a for a in addresses_in(world) if not a.startswith("/api/"))}):
        if b'class="plot' not in curator.browser.get(address).getvalue():
            continue
        page.goto(address)
        for plot in page.locator("div.plot:visible").all():
            expect(plot.locator(".main-svg").first).to_be_visible()
            plot.evaluate(_HOVER)
            labels = [text for text in plot.locator("text").all_text_contents() if '">' in text]
            assert all(f'">{TAG[:2]}' in text or "…" in text for text in labels), address
            charts, marked = charts + 1, marked + bool(labels)
    assert (charts >= 10, marked >= 4) == (True, True), (charts, marked)

"""The dashboard as its visitors meet it, in Chromium."""

import pytest
from live import expect, reading_for, slider_states

from wasserlab.explore.dashboard import PAGES

CHAPTERS = [slug for slug in PAGES if slug != "your-data"]


@pytest.mark.parametrize("slug", CHAPTERS)
def test_every_slider_redraws_and_the_page_fits_a_projector_with_no_network(visit, slug):
    for query, controls in slider_states(slug).items():
        visitor = visit(slug, query).settle()
        page = visitor.page
        formula = page.locator("[role=img] svg").first.bounding_box()
        assert formula["y"] + formula["height"] <= 720
        assert page.evaluate("document.documentElement.scrollWidth") <= 1280
        expect(page.get_by_text("$")).to_have_count(0)
        for control in controls:
            before = visitor.plotted()
            visitor.nudge(control)
            page.wait_for_url(f"**{control}=*")
            visitor.expect_redraw(before)
            assert "No result" not in visitor.settle(200).reading()
        visitor.close()


def test_the_overview_leads_to_every_page(visit):
    page = visit("<b>nowhere</b>").page
    expect(page.get_by_role("alert")).to_contain_text("no page called “<b>nowhere</b>”")
    links = page.locator("main a").evaluate_all("all => all.map(a => a.search.slice(6))")
    assert sorted(links) == sorted(PAGES)


def test_thirty_quick_moves_end_on_the_last_value(visit):
    visitor = visit("landmarks").settle()
    handle = visitor.handle("step")
    for _ in range(30):
        handle.press("ArrowRight")
    visitor.page.wait_for_url("**step=30")
    assert visitor.settle().reading() == reading_for("landmarks", step=30)
    assert visitor.plotted() == visit("landmarks", "step=30").settle().plotted()


def test_the_player_steps_through_lloyds_algorithm(visit):
    visitor = visit("landmarks", "step=27").settle()
    visitor.page.locator(".play").first.click()
    expect(visitor.page.locator(".reading")).to_contain_text("After 30 of")


def test_an_address_sets_values_a_bad_one_is_noted_and_a_preset_moves_the_sliders(visit):
    visitor = visit("anomalies", "fraction=0.05&slices=999&gamma=<i>").settle()
    page = visitor.page
    assert visitor.reading() == reading_for("anomalies", fraction=0.05)
    expect(page.get_by_role("alert")).to_contain_text(
        "slices=999 was ignored: it must be one of 1, 2"
    )
    expect(page.get_by_role("alert")).to_contain_text("gamma=<i>")
    before = visitor.plotted()
    page.get_by_role("button", name="One slice sees too little").press("Enter")
    visitor.expect_redraw(before)
    expect(page.locator(".control-slices").first).to_contain_text("Slices: 1")
    expect(page.locator(".control-fraction").first).to_contain_text("10%")
    assert "synthetic patients" in visitor.settle().reading()


def test_two_visitors_share_nothing_and_a_click_shows_that_jet(visit):
    first, second = visit("anomalies").settle(), visit("anomalies").settle()
    before = second.plotted(), second.reading(), second.page.url
    first.nudge("fraction")
    first.expect_redraw(before[0])
    moved = first.settle().plotted()
    first.page.locator(".figure-map").first.click(position={"x": 200, "y": 120})
    first.page.wait_for_url("**chosen=*")
    first.expect_redraw(moved)
    assert (second.plotted(), second.reading(), second.page.url) == before


# Holds back the browser's word that it is ready, as a slow laptop would.
SLOW_TO_LOAD = """
const send = WebSocket.prototype.send;
let late = null;
WebSocket.prototype.send = function (part) {
  if (!late && String(part).includes("document_ready")) late = new Promise((go) => setTimeout(go, 5000));
  late ? late.then(() => send.call(this, part)) : send.call(this, part);
};"""


def test_results_that_come_while_the_page_is_loading_are_not_lost(visit):
    slow, query = visit("transport"), "gamma=5&landmarks=100"
    slow.page.add_init_script(SLOW_TO_LOAD)
    slow.page.goto(slow.page.url.split("?")[0] + f"?page=two-sample&{query}")
    expect(slow.page.locator(".reading")).to_contain_text("of 400", timeout=60_000)
    assert slow.settle().plotted() == visit("two-sample", query).settle().plotted()

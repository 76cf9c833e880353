"""The page as Chromium shows it."""

import shutil

import pytest
from simulated import VIGNETTES, survey

import cutpoints as cp

sync_playwright = pytest.importorskip("playwright.sync_api").sync_playwright

LABELS = ["<b>low</b>", "$10 to $20", "[north]", "=1+1"]
MARKUP = '</title><script>document.title = "ran"</script><img src="absent.png">'
_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """The page of a model whose every label is awkward, with its address and its requests."""
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("needs chromium on the PATH")
    data = survey()
    for name in ("answer", *VIGNETTES):
        data[name] = data[name].map(dict(enumerate(LABELS, 1)))
    data["<i>land</i>"] = data["country"].map({"A": "<u>a</u>", "B": "$a$ & b", "C": "w" * 70})
    data.attrs["labels"] = {"answer": "Is <b>this</b> worth $5 or $6?"}
    fit = cp.Chopit("answer ~ x + `<i>land</i>`", data, vignettes=VIGNETTES, levels=LABELS).fit()
    path = tmp_path_factory.mktemp("page") / "report.html"
    address = fit.report(path, title=MARKUP, about=MARKUP, focus="<i>land</i>", seed=1).as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        page, events = browser.new_page(), []
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(address)
        for fold in page.locator("summary").all():
            fold.click()
        yield page, address, events
        browser.close()


def test_nothing_is_fetched_blocked_or_run(opened):
    page, address, events = opened

    assert events == [address]
    assert page.locator("script, img, iframe, object, b, i, u").count() == 0


def test_labels_are_text_in_tables_and_pictures(opened):
    page, *_ = opened
    in_tables = page.locator("th").all_text_contents()
    in_pictures = page.locator("svg text").all_text_contents()

    assert page.title() == page.inner_text("h1") == page.inner_text(".about") == MARKUP
    assert set(LABELS) <= set(in_tables) & set(in_pictures)
    assert {"$a$ & b", "Is <b>this</b> worth $5 or $6?"} <= set(in_pictures)
    assert all(text in page.inner_text("#findings") for text in ("<i>land</i>", "<u>a</u>"))


@pytest.mark.parametrize(("media", "width"), [("screen", 375), ("screen", 1200), ("print", 680)])
def test_nothing_overflows(opened, media, width):
    """An A4 sheet is 680 pixels between its margins, and nothing on it can scroll."""
    page, *_ = opened
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    heights = page.locator("svg").evaluate_all("all => all.map(svg => svg.clientHeight)")

    assert page.evaluate("document.documentElement.scrollWidth") <= width
    if media == "print":
        edges = page.locator("table, svg").evaluate_all(
            "all => all.map(each => each.getBoundingClientRect().right)"
        )
        assert max(edges) <= width + 0.5
    assert len(heights) > 7 and min(heights) > 60

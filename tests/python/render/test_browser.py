"""The page in Chromium. Screenshots go to the folder in BULKMETRICS_SCREENSHOTS, if it is set."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import bulkmetrics as bm
from conftest import ROOT

HOSTILE = "</td><script>document.title='run'</script><img src=x onerror=\"document.title='run'\">"


def binary(random):
    return bm.evaluate(
        ROOT / "examples" / "churn.csv",
        label="churned",
        score=["old", "new"],
        slices=["country", "device"],
        require=["diff.roc_auc.low>0", "gap.recall[country].high<0.1"],
    )


def many_classes(random):
    label = random.integers(0, 1000, 30_000)
    guess = np.where(random.random(30_000) < label / 1500, (label + 1) % 1000, label)
    names = {number: f"species {number}" for number in range(1000)}
    return bm.evaluate(label=label, prediction=guess, classes=names, resamples=100)


def leaderboard(random):
    return bm.evaluate(
        value={f"model {n}": random.random(800) < 0.4 + n / 40 for n in range(12)}, compare="best"
    )


def ranking(random):
    grades, topic = random.integers(0, 3, (600, 20)), np.array(["news", "shop", "maps"] * 200)
    signal = grades * np.where(topic == "maps", 0.3, 1)[:, None]
    scores = {
        name: signal + random.normal(0, noise, grades.shape)
        for name, noise in (("bm25", 2), ("dense", 1.5))
    }
    return bm.evaluate(task="ranking", label=grades, score=scores, slices={"topic": topic})


def search(random):
    features = {
        "age": random.uniform(18, 80, 20_000),
        "device": random.choice(["phone", "tablet", "desktop"], 20_000),
    }
    spread = (
        1 + (features["age"] > 68) + 2 * ((features["age"] < 30) & (features["device"] == "tablet"))
    )
    label = random.normal(50, 10, 20_000)
    return bm.find_slices(label=label, prediction=random.normal(label, spread), features=features)


def hostile(random):
    names = [HOSTILE, "w" * 300, "c"]
    guesses = {name: random.choice(names, 90) for name in names}
    return bm.evaluate(
        label=names * 30,
        prediction=guesses,
        slices={HOSTILE: names[:2] * 45},
        gaps=True,
        resamples=50,
    )


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if (program := shutil.which("chromium")) is None:
        assert "BULKMETRICS_REQUIRE_BROWSER" not in os.environ, "no Chromium, but it is required"
        pytest.skip("no Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


def opened(browser, report, folder):
    """The page, and a list that gathers its messages, errors and requests."""
    report.to_html(path := folder / "report.html")
    page, events = browser.new_page(offline=True), []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error.message))
    page.on("request", lambda request: events.append(request.url))
    page.goto(path.as_uri())
    events.remove(path.as_uri())
    return page, events


@pytest.mark.parametrize("make", [binary, many_classes, leaderboard, ranking, search, hostile])
def test_the_page_is_quiet_and_fits_a_phone_and_a_sheet(browser, make, tmp_path):
    page, events = opened(browser, make(np.random.default_rng(0)), tmp_path)
    for name, media, width in (
        ("desktop", "screen", 1300),
        ("phone", "screen", 360),
        ("print", "print", 720),
    ):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        if folder := os.environ.get("BULKMETRICS_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{make.__name__}-{name}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    assert (events, page.title()) == ([], "Evaluation report")
    assert (HOSTILE in page.inner_text("body")) == (make is hostile)


def test_a_click_on_a_heading_sorts_its_table(browser, tmp_path):
    report = bm.evaluate(value=[-3, 1500, 20, 2], weight=[1, 1, 1, 0], slices={"s": list("abce")})
    page, events = opened(browser, report, tmp_path)
    table = page.locator("table").first
    for heading, order in [
        ("mean", ["s=a", "s=c", "all rows", "s=b", "s=e"]),
        ("mean", ["s=b", "all rows", "s=c", "s=a", "s=e"]),
        ("slice", ["all rows", "s=a", "s=b", "s=c", "s=e"]),
    ]:
        table.get_by_role("button", name=heading).click()
        assert table.locator("td:first-child").all_inner_texts() == order
    assert events == []

"""Reports as terminal text and as HTML."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest

import bulkmetrics as bm

matplotlib.use("agg")

HOSTILE = "=<script>$\\x$\x1b[2J\n'\"_"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text, self.images = set(), "", []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            self.images.append(dict(attributes)["alt"])

    def handle_data(self, data):
        self.text += data


def test_the_page_has_its_figures_whatever_the_size():
    random = np.random.default_rng(0)
    label = random.integers(0, 2, 200_000)
    report = bm.evaluate(
        label=label,
        score=random.random(200_000),
        slices={"id": np.arange(200_000) % 500},
        resamples=20,
        device="cpu",
    )
    page = report.to_html()
    assert Page(page).images == [
        "ROC curve",
        "Precision and recall",
        "Calibration",
        "Confusion matrix",
        "Slices",
    ]
    assert len(page) < 300_000
    assert len(str(report).splitlines()) <= 25
    regression = bm.evaluate(label=random.random(50), prediction=random.random(50))
    assert Page(regression.to_html()).images == ["Residuals by prediction", "Residuals"]


@pytest.mark.filterwarnings("error")
def test_users_text_stays_text():
    names = [HOSTILE, "b", "c"]
    report = bm.evaluate(
        label=names * 4,
        class_scores={HOSTILE: np.eye(3)[[0, 1, 2, 1] * 3], "other": np.ones((12, 3)) / 3},
        classes=names,
        slices={HOSTILE: names[:2] * 6},
        resamples=50,
    )
    for page in map(Page, (report.to_html(), report._repr_html_())):
        assert "script" not in page.tags
        assert "<script>" in page.text
    assert "\x1b" not in str(report)
    cells = [cell for row in csv.reader(io.StringIO(report.to_csv())) for cell in row]
    assert not any(cell.startswith("=") or "\x1b" in cell for cell in cells)
    assert any(cell.startswith("'=<script>") for cell in cells)
    assert report.to_dict()["classes"] == names


def test_drawing_leaves_matplotlibs_settings_alone(binary):
    report = bm.evaluate(label=binary[0], score=binary[1], resamples=0, figures=True)
    plt.close(plt.figure())  # This makes pyplot choose its back end.
    before = dict(matplotlib.rcParams)
    plt.close(report.plot())
    with ThreadPoolExecutor(3) as threads:
        pages = set(threads.map(lambda _: report.to_html(), range(3)))
    assert (len(pages), dict(matplotlib.rcParams)) == (1, before)

"""Reports as terminal text, Markdown, HTML and plots."""

import csv
import io
import re
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from markdown_it import MarkdownIt

import bulkmetrics as bm

matplotlib.use("agg")

HOSTILE = "=<script>$\\x$\x1b[2J\n'\"_"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text, self.images = [], "", []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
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
        "Slices",
        "ROC curve",
        "Precision and recall",
        "Calibration",
        "Gains",
        "Confusion matrix",
    ]
    assert len(page) < 400_000  # Its table has all 500 slices, with intervals.
    assert len(str(report).splitlines()) <= 35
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
        assert page.tags.count("script") == page.tags.count("body")  # One sorts the tables.
        assert "<script>" in page.text
    assert "\x1b" not in str(report) + report.to_markdown()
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


@pytest.mark.parametrize(
    "name",
    [
        "<img src=x>",
        "a|b",
        "*a* _b_ `c` ~~d~~",
        "[a](b) ![c](d)",
        "# a",
        "1. a",
        "&lt; a\\|b",
        "> a",
    ],
)
def test_users_text_stays_text_in_markdown(name):
    value = np.arange(40) % 2
    report = bm.evaluate(value={name: value, "b": value / 2}, slices={name: [name, "x"] * 20})
    page = Page(
        MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(report.to_markdown())
    )
    assert set(page.tags) <= {
        "h2",
        "h3",
        "ul",
        "li",
        "p",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "strong",
    }
    assert f"\n{name} is better than b" in page.text
    assert f"\n{name}={name}\n" in page.text


def test_each_clearly_worse_cell_is_marked_and_columns_share_their_decimals():
    random = np.random.default_rng(0)
    label, part = random.random(6000) < 0.5, np.arange(6000) % 3
    wrong = random.random(6000) < np.where(label & (part == 1), 0.5, 0.1)
    options = {"metrics": "specificity,recall,accuracy", "slices": {"part": part}}
    report = bm.evaluate(label=label, prediction=label ^ wrong, **options)
    rows = re.findall(
        r"^part=(\d) +2,000" + r" +(\S+ \[.*?\]\*?)" * 3 + "$", str(report), re.MULTILINE
    )
    assert [[cell.endswith("*") for cell in row[1:]] for row in rows] == [
        [False] * 3,
        [False, True, True],
        [False] * 3,
    ]
    assert {len(cell.rstrip("*")) for row in rows for cell in row[1:]} == {
        len("0.900 [0.880, 0.920]")
    }
    assert report.to_html().count('class="number worse"') == 2
    wide = bm.evaluate(value=random.normal(5000, 3000, 100))
    assert re.search(r"^mean +\d,\d{3} +\[\d,\d{3}, \d,\d{3}\]", str(wide), re.MULTILINE)


def test_many_classes_show_the_worst_and_the_confused_by_name():
    label = np.arange(4000) % 200
    guess = np.where((label == 7) & (np.arange(4000) < 3000), 9, label)
    names = {number: f"bird {number}" for number in range(200)}
    report = bm.evaluate(label=label, prediction=guess, classes=names, metrics="fnr", resamples=0)
    assert re.search(r"Worst classes by fnr\n.*\nbird 7 +0.75", str(report))
    assert re.search(r"Most confused pairs\n.*\nbird 7 +bird 9 +15\n", str(report))
    assert "shown: 8, out of 200 classes" in str(report)
    assert report.get("fnr", class_="bird 7") == report.get("fnr", class_=7)
    assert 'positive class "spam"' in str(
        bm.evaluate(label=[0, 1], score=[0, 1], classes={0: "ham", 1: "spam"})
    )


def test_the_report_says_what_was_evaluated(example):
    report = bm.evaluate(example, label="churned", score="new", where="country <> 'DE'", seed=41)
    for text in (str(report), report.to_markdown(), Page(report.to_html()).text):
        for part in ("churn.csv", "2,427 rows", "where country <> 'DE'", "seed 41", bm.__version__):
            assert part in text
    assert re.search(r"Date of this page: \d{4}-\d\d-\d\d", Page(report.to_html()).text)


def test_no_legend_covers_the_axes(example):
    report = bm.evaluate(
        example, label="churned", score=["old", "new"], slices="country", resamples=20
    )
    figure = report.plot()
    figure.draw_without_rendering()
    legends = figure.findobj(matplotlib.legend.Legend)
    assert len(legends) == 5
    for legend in legends:
        assert not any(legend.get_window_extent().overlaps(axes.bbox) for axes in figure.axes)
    plt.close(figure)

"""Reports of many models, slices and classes."""

import numpy as np
import pandas as pd
import pytest

import bulkmetrics as bm


@pytest.fixture(scope="module")
def suite():
    random = np.random.default_rng(0)
    rows = pd.MultiIndex.from_product([range(12), range(3000)], names=["skill", "id"]).to_frame(
        False
    )
    rows = rows.assign(model="m" + rows.skill.astype(str), task="t" + (rows.id % 15).astype(str))
    rows["acc"] = random.random(len(rows)) < 0.5 + 0.03 * rows.skill - 0.3 * (rows.task == "t3")
    return bm.evaluate(rows, value="acc", model="model", id="id", macro_over="task")


def test_the_leaderboard_and_one_grid_come_first(suite):
    page = suite.to_html()
    assert page.index("Leaderboard by acc") < page.index("By slice: acc") < page.index("<img")
    grid = page[page.index("By slice: acc") :].partition("</table>")[0]
    assert grid.count(" [") == 12 * 16
    assert "JSON" not in page


def test_the_verdict_says_each_kind_of_thing_once(suite):
    lines = suite.to_dict()["verdict"]["lines"]
    assert len(lines) == 2
    assert lines[1].startswith("m11: task=t3 is clearly worse: acc is ")
    assert "likewise task=t3 for 11 models" in lines[1]
    assert suite.to_dict()["results"][0]["metric"] == "mean"


def test_the_terminal_wraps_its_grid_and_one_flag_prints_all(suite, command, tmp_path):
    grid = str(suite).partition("By slice: acc\n")[2].partition("  * clearly")[0]
    assert max(map(len, grid.splitlines())) <= 120
    suite.to_json(tmp_path / "suite.json")
    assert "out of 15 slices; --all-rows" in command("suite.json", name="show")[1]
    whole = command("suite.json", "--all-rows", name="show")[1]
    assert "shown:" not in whole
    assert all(f"task=t{number}" in whole for number in range(15))


@pytest.mark.parametrize("values", [np.arange(30), pd.date_range("2026-01-01", periods=30).date])
def test_ordered_slices_keep_their_order_and_their_middle(values):
    random = np.random.default_rng(1)
    day = random.choice(values, 3000)
    report = bm.evaluate(value=random.random(3000), slices={"day": day})
    shown = [line.split()[0] for line in str(report).splitlines() if line.startswith("day=")]
    assert shown == [f"day={each}" for each in values]
    assert 'alt="By day"' in report.to_html()


def test_a_heatmap_has_counts_and_a_scale_and_classes_have_names():
    label = np.arange(40).repeat(3)
    names = {number: f"bird {number}" for number in range(40)}
    report = bm.evaluate(label=label, prediction=np.where(label == 31, 17, label), classes=names)
    assert '"bird 0"' in str(report.warnings)
    (axes,) = [each for each in report.plot().axes if each.get_title("left") == "Confusion matrix"]
    assert {"bird 31", "bird 17"} <= {each.get_text() for each in axes.get_xticklabels()}
    assert (len(axes.texts), axes.images[0].colorbar is not None) == (144, True)

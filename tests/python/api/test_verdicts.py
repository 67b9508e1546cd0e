"""Defaults that must not reward the worse model, or claim what the data cannot show."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn import metrics

import bulkmetrics as bm
from bulkmetrics._io.totals import refuse_total
from conftest import REFERENCE_DATA
from jobs import assert_same, assert_same_numbers


@pytest.mark.parametrize("average", ["macro", "weighted"])
def test_a_class_that_is_never_predicted_counts_as_zero(average, device):
    label, guess = np.repeat([0, 1, 2], 20), np.repeat([0, 1, 1], 20)
    options = {"task": "multiclass", "metrics": "precision", "classes": [0, 1, 2, 3]}
    result = bm.evaluate(label=label, prediction=guess, **options, device=device).get(
        "precision", average=average
    )
    wanted = metrics.precision_score(label, guess, average=average, zero_division=0)
    assert result.value == pytest.approx(wanted)
    assert result.note.startswith("mean over 3 of 4 classes; a class that")


@pytest.mark.parametrize(("metric", "always"), [("precision", 0), ("npv", 1), ("mcc", 1)])
def test_giving_up_on_a_label_or_a_fold_never_pays(metric, always):
    label = np.arange(60) % 2
    both = np.c_[label, label]
    guess = np.c_[label, np.full(60, always)]
    assert bm.evaluate(label=both, prediction=guess, metrics=metric).get(metric).value == 0.5
    by_fold = bm.evaluate(
        label=both.T.ravel(),
        prediction={"right": both.T.ravel(), "idle": guess.T.ravel()},
        fold=np.arange(120) // 60,
        metrics=metric,
    )
    assert by_fold.across_folds(metric, model="idle")["mean"] == 0.5
    assert by_fold.comparison(metric).value == -0.5


def test_the_log_loss_of_logits_is_not_clipped(device):
    logits, label = np.array([-800.0, -60, 0.3, 45]), np.array([1, 1, 0, 1])
    wanted = np.logaddexp(0, np.where(label, -logits, logits)).mean()
    options = {"logits": True, "metrics": "log_loss", "device": device}
    for columns in (
        {"label": label, "score": logits},
        {"label": label, "class_scores": np.c_[np.zeros(4), logits]},
        {"label": np.c_[label, label], "score": np.c_[logits, logits]},
    ):
        assert bm.evaluate(**columns, **options).get("log_loss").value == pytest.approx(
            wanted, 1e-14
        )
    ruled_out = bm.evaluate(label=[0, 1], score=[0, -np.inf], **options).get("log_loss")
    assert np.isnan(ruled_out.value)
    assert "rule out the label" in ruled_out.note


def test_merged_accumulators_keep_their_images_apart():
    random = np.random.default_rng(0)
    label = random.integers(3, size=(12, 6, 6))
    guess = np.where(random.random(label.shape) < random.random((12, 1, 1)), label, 0)
    options = {"task": "multiclass", "metrics": "iou"}
    shards = [bm.Accumulator(**options) for _ in range(3)]
    for number, shard in enumerate(shards):
        shard.update(label=label[3 * number :][:3], prediction=guess[3 * number :][:3])
    merged = shards[0].merge(pickle.loads(pickle.dumps(shards[1].merge(shards[2]))))
    merged.update(label=label[9:], prediction=guess[9:])
    assert_same(merged.result(), bm.evaluate(label=label, prediction=guess, **options))


@pytest.mark.parametrize(
    "columns",
    [
        {"value": [5]},
        {"value": [1]},
        {"value": [2.5] * 10},
        {"value": [0, 1] * 50, "cluster": [1] * 100},
        {"value": [0, 1] * 50, "group": [1] * 100},
        {"label": [1, 2, 4], "prediction": [2, 3, 5]},
        {"label": [1, 2, 4], "prediction": [2, 5, 5], "metrics": "median_absolute_error"},
        {"label": [1, 2, 4], "prediction": [2, 5, 5], "metrics": "max_error"},
        {"label": [0, 1] * 50, "score": np.arange(100), "cluster": [1] * 100, "interval": "bca"},
        {"task": "ranking", "label": [[1, 0, 1]], "score": [[3, 2, 1]]},
    ],
)
def test_a_result_without_limits_says_why(columns):
    task = {"task": "regression"} if "prediction" in columns else {}
    result = bm.evaluate(**task | columns).results[0]
    assert np.isnan([result.low, result.high, result.std_error]).all()
    assert "cannot show" in result.note or "no limits" in result.note


def test_equal_ratings_leave_room_on_both_sides_and_percentages_are_shares():
    ratings = bm.evaluate(value=[4] * 10).get("mean")
    assert ratings.low < 3.5 < 4.5 < ratings.high
    for right in (0.95, 1):
        shares = np.arange(20) < 20 * right
        share, percent = (bm.evaluate(value=shares * top).get("mean") for top in (1, 100))
        assert percent.low == pytest.approx(100 * share.low, abs=1)
        assert 100 * share.high - 1 < percent.high <= 100


@pytest.mark.parametrize("rows", [2, 3, 5, 12])
def test_few_values_or_clusters_get_at_least_students_interval(rows):
    values = np.linspace(0.3, 1.4, rows)
    reach = stats.t.ppf(0.975, rows - 1) * stats.sem(values)
    clusters = {"value": values.repeat(50), "cluster": np.arange(rows).repeat(50)}
    for columns in ({"value": values}, clusters):
        result = bm.evaluate(**columns, resamples=20_000).get("mean")
        assert 0.99 * reach < result.high - result.value < 1.15 * reach


def small_jobs(count):
    """Small whole numbers, whose sizes often fall just on a threshold."""
    for seed in range(count):
        random = np.random.default_rng(seed)
        rows = random.integers(2, 40)
        label, guess = random.integers(3, size=(2, rows))
        yield [
            {"value": {"a": label * 4, "b": guess}},
            {"label": label > 0, "score": {"a": guess / 2, "b": label / 3}, "metrics": "all"},
            {
                "label": label,
                "prediction": guess,
                "task": "multiclass",
                "metrics": "f1,mcc,accuracy",
            },
            {"label": label, "prediction": guess, "task": "regression"},
        ][seed % 4] | {
            "weight": random.integers(1, 4, rows) / 10 if seed % 3 else None,
            "cluster": random.integers(8, size=rows) if seed % 5 else None,
            "resamples": 40,
        }


def test_an_interval_holds_its_value_at_any_memory_limit():
    for job in small_jobs(240):
        whole, parts = (bm.evaluate(**job, memory_limit=limit) for limit in (None, 100))
        for one, other in zip(
            *([*each.results, *each.comparisons] for each in (whole, parts)), strict=True
        ):
            assert one.low <= one.value <= one.high if one.interval else one.note, one
            np.testing.assert_allclose(
                [one.low, one.high], [other.low, other.high], 1e-7, 1e-9, err_msg=str(one)
            )


def test_a_winner_beats_each_rival_and_its_words_agree_with_the_ranks():
    random = np.random.default_rng(3)
    skills = np.r_[0.85, np.full(19, 0.5)][:, None]
    worded = 0
    for _ in range(6):
        right = random.random((20, 500)) < special.ndtr(skills + random.normal(size=500))
        values = {f"m{n}": row for n, row in enumerate(right)}
        by_best = bm.evaluate(value=values, compare="best")
        verdict = bm.evaluate(value=dict(reversed(values.items()))).to_dict()["verdict"]
        beats_each = all(each.p_value < 0.05 for each in by_best.comparisons)
        assert (verdict["best_model"] is not None) == beats_each
        if beats_each and by_best.leaderboard()[0].rank_high > 1:
            assert "head to head" in verdict["lines"][0]
            worded += 1
    assert worded


def test_the_best_of_equal_models_allows_for_its_luck():
    right = np.random.default_rng(0).random((20, 500)) < 0.6
    report = bm.evaluate(value={f"m{n}": row for n, row in enumerate(right)}, compare="best")
    best = report.leaderboard()[0]
    alone = bm.evaluate(value=right[int(best.model[1:])]).get("mean")
    assert best.low < 0.6 < alone.low + 0.01
    assert best.high == alone.high
    assert all(each.high > 0 for each in report.comparisons)


def test_slices_within_clusters_are_told_apart():
    random = np.random.default_rng(0)
    prompt, language = np.arange(1000) // 10, np.arange(1000) % 2
    values = 3 * random.normal(size=100)[prompt] + random.normal(size=1000) - 0.3 * language
    report = bm.evaluate(value=values, cluster=prompt, slices={"s": language}, gaps=True)
    assert report.finding("weak_slice")["slice"] == {"s": "1"}
    paired = values.reshape(100, 5, 2).mean(axis=1) @ [1, -1]
    gap = report.gap("mean")
    assert (gap.low, gap.high) == pytest.approx(
        stats.ttest_1samp(paired, 0).confidence_interval(), abs=0.02
    )


def test_a_small_search_uses_all_rows_and_allows_for_that():
    random = np.random.default_rng(0)
    part = np.where(np.arange(2000) < 40, "few", random.choice(list("abc"), 2000))
    wrong = np.where(part == "few", np.arange(2000) < 13, np.arange(2000) % 10 == 0)
    report = bm.find_slices(value=~wrong, features={"part": part, "x": np.arange(2000) // 7 % 3})
    (found,) = report.found_slices
    assert (found.slice, found.rows, found.held_out_rows) == ({"part": "few"}, 40, 40)
    exact = stats.hypergeom(2000, wrong.sum(), 40)
    assert found.p_value == pytest.approx(exact.sf(13) + exact.pmf(13) / 2)
    assert found.high > bm.evaluate(value=~wrong[:40]).get("mean").high + 0.03


@pytest.mark.parametrize(("own", "other"), [("spam", "Spam"), ("spam", "SPAM "), ("да", "ДА")])
def test_the_positive_label_has_one_spelling(own, other):
    for label in (["ham", own, other], [other] * 3):
        with pytest.raises(bm.InputError, match="differ only in letter case"):
            bm.evaluate(label=label, score=[1, 2, 3], positive=own)


def test_a_total_is_never_evaluated(tmp_path):
    rows = pd.DataFrame({"shop": [f"s{n}" for n in range(12)], "y": np.arange(12) + 10.5, "p": 17})
    for name in ("Total", "All", "Summe", ""):
        with_total = pd.concat([rows, pd.DataFrame([{"shop": name, "y": 192, "p": 204}])])
        with_total.to_csv(tmp_path / "a.csv", index=False)
        with_total.to_parquet(tmp_path / "a.parquet")
        for data in (with_total, tmp_path / "a.csv", tmp_path / "a.parquet"):
            with pytest.raises(bm.InputError, match="is the total of"):
                bm.evaluate(data, label="y", prediction="p")
    (tmp_path / "a.csv").write_text("shop;y;p\nx;1,5;2\nz;2,5;2\nTotal;4;4\n")
    (tmp_path / "b.csv").write_text("shop;y;p\nx;1,5;2\n")
    with pytest.raises(bm.InputError, match=r"row 3 of .*a\.csv is the total"):
        bm.evaluate(tmp_path / "*.csv", label="y", prediction="p", where="y > 2")
    assert (
        bm.evaluate(tmp_path / "a.csv", value="y", where="shop <> 'Total'").get("mean").value == 2
    )
    assert bm.evaluate(value=[1, 2, 4, 7]).get("mean").value == 3.5


@pytest.mark.parametrize("place", ["last", "first", "within"])
def test_totals_of_few_signed_or_rounded_rows(place):
    rows = np.random.default_rng(0).normal(30 if place == "within" else 3, 5, (6, 2))
    total = rows.sum(axis=0, keepdims=True)
    table = np.vstack(
        {"last": [rows, total], "first": [total, rows], "within": [rows, total, rows]}[place]
    )
    table = table if place == "within" else table.round(2).astype(np.float32)
    with pytest.raises(bm.InputError, match="is the total of"):
        bm.evaluate(label=table[:, 0], prediction=table[:, 1])


def test_ordinary_data_is_taken_for_no_total():
    random = np.random.default_rng(0)
    for _ in range(5000):
        label = random.lognormal(2, 1.5, random.integers(4, 30)).round(random.integers(2))
        refuse_total([label, label + random.integers(-1, 2, len(label))])


def test_codes_and_a_few_numbers_are_categories():
    for names in ([*map(str, range(1, 23)), "X", "Y"], [*(f"{n:02}" for n in range(1, 96)), "2A"]):
        assert not bm.find_slices(
            value=np.arange(960) // 96 % 2, features={"f": np.resize(names, 960)}
        ).found_slices


def test_a_comparison_over_folds_may_be_undefined():
    scores = {"a": [0.47, 0.09, 0.08, 0.51, 0.52], "b": [0.43, 0.09, 0.58, 0.89, 0.69]}
    report = bm.evaluate(label=[1, 0, 0, 1, 1], score=scores, fold=[0, 1, 2, 3, 0])
    assert "not tested" in str(report).splitlines()[0]


def test_a_stray_word_does_not_hide_a_feature():
    ages = [str(age) for age in range(18, 80)] * 4
    ages[7] = "unknown"
    table = {"v": np.arange(248) % 2, "age": ages}
    with pytest.raises(bm.InputError, match='"unknown" among its numbers, first in row 7'):
        bm.find_slices(table, value="v")
    assert not bm.find_slices(table, value="v", categorical="age").found_slices


@pytest.mark.parametrize(
    ("redirect", "bound", "status"),
    [(">&-", 0, 3), ("2>&-", 0, 0), ("2>&-", 1, 1), ("2>/dev/full", 0, 0), (">&- 2>&-", 0, 3)],
)
def test_only_a_gate_gives_the_status_of_a_failed_gate(tmp_path, redirect, bound, status):
    (tmp_path / "a.csv").write_text("v\n1\n0\n")
    line = [sys.executable, "-m", "bulkmetrics", "evaluate", "a.csv", "--value=v"]
    shell = ["sh", "-c", f'"$@" {redirect}', "sh", *line, f"--require=mean>{bound}"]
    assert (
        subprocess.run(shell, capture_output=True, cwd=tmp_path, check=False).returncode == status
    )


@pytest.mark.cuda
@pytest.mark.parametrize(
    ("file", "options"),
    [
        (
            "flchain.csv",
            {
                "label": "death",
                "score": ["kappa", "lambda"],
                "slices": ["sex", "age_band"],
                "gaps": True,
            }
            | {
                "cluster": "flc_group",
                "require": ["roc_auc[sex=*].low>0.5", "gap.roc_auc[sex].high<0.1"],
            },
        ),
        (
            "tasks/cruxeval.csv",
            {"value": "score", "model": "model", "id": "question", "compare": "best"}
            | {"require": "diff.mean.high<0"},
        ),
    ],
)
def test_both_back_ends_give_the_same_verdict(expected, file, options):
    cpu, cuda = (
        bm.evaluate(
            REFERENCE_DATA / file, **options, resamples=200, figures=False, device=device
        ).to_dict()
        for device in ("cpu", "cuda")
    )
    for section in ("verdict", "decisions", "gates", "gaps", "leaderboard", "weakest_slices"):
        assert_same_numbers(cuda[section], cpu[section], 1e-9)

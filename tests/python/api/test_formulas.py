"""Formulas and Python functions are metrics like any other."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import bulkmetrics as bm
from jobs import table

WER = {"wer": "sum(errors) / sum(words)"}


@pytest.fixture(scope="module")
def rows():
    return table(900)


@pytest.fixture(scope="module")
def speech():
    """A long table of three models, of which the first is the best and is worse for accent c."""
    random = np.random.default_rng(0)
    words, accent = random.integers(3, 30, 1500), random.choice(list("abc"), 1500)
    shared = pd.DataFrame({"id": range(1500), "words": words, "accent": accent})
    rates = [np.where(accent == "c", 0.16, 0.08), 0.15, 0.2]
    return pd.concat(
        [
            shared.assign(model=f"m{at}", errors=random.binomial(words, rate))
            for at, rate in enumerate(rates)
        ],
        ignore_index=True,
    )


def random_term(random, columns, depth):
    """The text of a term, and its values as NumPy computes them."""
    if depth == 0:
        name = random.choice([*columns, "2.5"])
        return name, columns.get(name, np.full(len(columns["a"]), 2.5))
    (a, x), (b, y), (c, z) = (
        random_term(random, columns, random.integers(depth)) for _ in range(3)
    )
    choices = {
        f"({a} + {b} * {c})": x + y * z,
        f"({a} - {b} - {c})": x - y - z,
        f"({a} / (1 + {b}^2))": x / (1 + y**2),
        f"(-{a}^2)": -(x**2),
        f"if({a} > {b}, {c}, {a})": np.where(x > y, z, x),
        f"({a} <= {b} or not {b} < {c} and {a} != 0)": 1.0 * ((x <= y) | (~(y < z) & (x != 0))),
        f"max({a}, min({b}, {c}))": np.maximum(x, np.minimum(y, z)),
        f"log(1 + sqrt(abs({a})))": np.log(1 + np.sqrt(np.abs(x))),
        f"exp(-abs({a}))": np.exp(-np.abs(x)),
    }
    text = random.choice(list(choices))
    return text, choices[text]


def test_random_formulas_equal_numpy(rows, device):
    random = np.random.default_rng(1)
    columns = {name: rows[name].to_numpy(float) for name in ("a", "amount", "y")}
    formulas, expected, w = {}, {}, rows["w"].to_numpy()
    for number in range(12 if device == "cuda" else 60):
        (one, x), (other, y) = (random_term(random, columns, 3) for _ in range(2))
        formulas[f"f_{number}"] = f"sum({one}) / rows - mean({other}) + quantile({one}, 0.3)"
        quantile = np.quantile(x, 0.3, weights=w, method="inverted_cdf")
        expected[f"f_{number}"] = np.average(x - y, weights=w) + quantile
    report = bm.evaluate(rows, metrics=formulas, weight="w", resamples=0, device=device)
    assert report.to_flat() == pytest.approx(expected, rel=1e-10, abs=1e-10)


@pytest.mark.parametrize(
    "metrics",
    [
        ["mae", {"own": "mean(abs(label - max(prediction, -9, -8)))"}],
        "mae,own=mean(abs(label - max(prediction, -9, -8)))",
        {"mae": None, "own": 'mean(abs("amount" - b))'},
    ],
)
def test_a_mean_has_the_interval_of_the_built_in_one(rows, metrics):
    report = bm.evaluate(rows, label="amount", prediction="b", metrics=metrics, cluster="user")
    own, built_in = report.get("own"), report.get("mae")
    assert (own.value, own.std_error) == pytest.approx((built_in.value, built_in.std_error))


def test_a_direction_names_the_winner_and_the_weak_slice(speech):
    options = {"model": "model", "id": "id", "metrics": WER, "slices": "accent"}
    plain = bm.evaluate(speech, **options)
    assert plain.to_dict()["verdict"]["best_model"] is None
    assert plain.finding("weak_slice") is None
    report = bm.evaluate(
        speech, better={"wer": "lower"}, require="rel.WER.low>0.1", gaps=True, **options
    )
    assert [each.model for each in report.leaderboard()] == ["m0", "m1", "m2"]
    assert report.finding("weak_slice")["slice"] == {"accent": "c"}
    assert report.gates[0]
    assert report.gap("wer").low > 0.05
    sums = speech.groupby("model")[["errors", "words"]].sum()
    assert report.get("wer", model="m2").value == pytest.approx(sums.errors.m2 / sums.words.m2)
    assert "wer is sum(errors) / sum(words), where lower is better" in report.to_markdown()


def test_a_missing_cell_of_a_later_model_is_found(speech):
    broken = speech.assign(errors=speech.errors.where(speech.index != 3007))
    with pytest.raises(bm.InputError, match="errors") as caught:
        bm.evaluate(broken, model="model", id="id", metrics=WER)
    assert caught.value.row == 3007


def test_the_search_follows_a_formula_that_is_a_mean(speech):
    own = speech[speech.model == "m0"][["errors", "words", "accent"]]
    found = bm.find_slices(own, metrics={"rate": "mean(errors / words)"}, better={"rate": "lower"})
    assert found.found_slices[0].slice == {"accent": "c"}


def test_batches_take_the_columns_as_a_table_or_as_keywords(speech):
    own = speech[:1500]
    accumulator = bm.Accumulator(metrics=WER, slices="accent")
    accumulator.update(own[:700])
    accumulator.update(**{name: own[name][700:] for name in ("errors", "words", "accent")})
    whole = bm.evaluate(own, metrics=WER, slices="accent")
    assert accumulator.result().to_flat(True) == pytest.approx(whole.to_flat(True))


def test_groups_in_which_it_is_undefined_are_counted(device):
    label, guess = np.zeros((2, 4, 3, 3), int)
    label[:2, 0], guess[0, 0], guess[1, 0, 0] = 1, 1, 1
    options = {"task": "binary", "metrics": {"dice": "group_mean(f1)"}, "device": device}
    result = bm.evaluate(label=label, prediction=guess, **options).get("dice")
    assert result.value == pytest.approx((1 + 0.5) / 2)
    assert "mean over 2 of 4 groups" in result.note
    halves = [bm.Accumulator(**options) for _ in range(2)]
    for start, each in enumerate(halves):
        each.update(label=label[start::2], prediction=guess[start::2])
    assert halves[0].merge(halves[1]).result().get("dice").value == pytest.approx(0.75)


def test_training_runs_and_time_take_formulas(speech):
    options = {"training_run": "model", "id": "id", "metrics": WER}
    sums = speech.groupby("model")[["errors", "words"]].sum()
    runs = bm.evaluate(speech, **options).get("wer")
    assert runs.value == pytest.approx((sums.errors / sums.words).mean())
    assert runs.high - runs.low > 0.1
    rows = table(900)
    report = bm.evaluate(
        rows, label="y", score="a", metrics="roc_auc,gini", time="amount", cluster="user"
    )
    assert report.get("gini").low == pytest.approx(2 * report.get("roc_auc").low - 1)


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("sum(a) / sum(a > 2)", "divides by zero"),
        ("mean(log(amount))", "row"),
        ("sqrt(-sum(a))", "root"),
    ],
)
def test_an_undefined_value_has_its_reason(rows, formula, reason):
    result = bm.evaluate(rows, metrics={"f": formula}).get("f")
    assert np.isnan(result.value)
    assert reason in result.note


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("sum(a) /", "at character 9"),
        ("sum(a) + amount", "HERE> amount"),
        ("summ(a)", "sum"),
        ("sum(sum(a))", "stands within"),
        ("sum(amont)", 'did you mean "amount"'),
        ("sum(part)", "part"),
        ("quantile(a, 2)", "from 0 to 1"),
        ("sum(a)" + " " * 4096, "4096 characters"),
        ("(" * 65 + "sum(a)" + ")" * 65, "64 levels"),
        ("+".join(f"sum(a*{n})" for n in range(65)), "64 sums"),
        ("group_mean(sum(a))", "needs groups"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_formula_is_refused(rows, formula, message):
    with pytest.raises(bm.InputError, match=message):
        bm.evaluate(rows, metrics={"f": formula})


@pytest.mark.parametrize("extra", [{}, {"cluster": "user", "weight": "w"}])
def test_a_function_gets_the_engines_own_resamples(rows, extra, device):
    metrics = ["mse", sk.mean_squared_error]
    report = bm.evaluate(
        rows,
        label="amount",
        prediction=["a", "b"],
        metrics=metrics,
        slices="late",
        resamples=20,
        keep_resamples=True,
        interval="percentile",
        device=device,
        **extra,
    )
    for where in ({}, {"slice": {"late": True}, "model": "b"}):
        own, built_in = (report.get(name, **where) for name in ("mean_squared_error", "mse"))
        assert own.resamples == pytest.approx(built_in.resamples)
    assert report.comparison("mean_squared_error").low == pytest.approx(
        report.comparison("mse").low
    )


def test_a_function_sees_the_classes_by_name(rows):
    def eels(label, prediction, sample_weight):
        return np.average(
            prediction[label == "eel"] == "eel", weights=sample_weight[label == "eel"]
        )

    report = bm.evaluate(
        rows, label="pet", prediction="guess", metrics=[eels, "recall"], resamples=0
    )
    assert report.get("eels").value == pytest.approx(report.get("recall", class_="eel").value)


def test_a_function_shows_progress_and_its_errors_name_the_slice(rows):
    def fragile(label, score, sample_weight):
        return 1 / (len(label) != 90)

    with pytest.raises(ZeroDivisionError) as caught:
        bm.evaluate(rows, label="y", score="a", metrics=fragile, slices="late", resamples=10)
    assert "late=true" in caught.value.__notes__[0]
    shares = []
    bm.evaluate(
        rows, label="y", score="a", metrics=sk.roc_auc_score, resamples=200, progress=shares.append
    )
    assert any(0 < share < 1 for share in shares)
    with pytest.raises(bm.InputError, match="all rows at once"):
        bm.Accumulator(metrics=fragile)


def test_cross_validation_takes_formulas_and_functions(rows):
    from sklearn.linear_model import LinearRegression

    metrics = ["mae", sk.median_absolute_error, {"own": "mean(abs(label - prediction))"}]
    splits = bm.OutOfBagBootstrap(3)
    report = bm.cross_validate(
        LinearRegression(),
        rows[["a"]],
        rows["amount"],
        cv=splits,
        metrics=metrics,
        better={"own": "lower", "median_absolute_error": "lower"},
        resamples=0,
    )
    first, _, last = (each["point632"] for each in report.estimates_632)
    assert first == pytest.approx(last)


@pytest.mark.parametrize(
    ("formula", "is_total"),
    [("sum(x)", True), ("sum(x) / 1000", True), ("mean(x)", False), ("sum(x) / (rows + 1)", False)],
)
def test_slices_are_compared_unless_the_formula_grows_with_the_rows(formula, is_total):
    table = {"x": np.repeat([1, 50], 1000) + np.arange(2000) % 2, "s": np.repeat(["a", "b"], 1000)}
    report = bm.evaluate(table, metrics={"cost": formula}, better={"cost": "lower"}, slices="s")
    assert [each["code"] for each in report.findings] == ([] if is_total else ["weak_slice"])
    assert bool(report.weakest_slices) != is_total


@pytest.mark.parametrize("formula", ["sum(e) / sum(w)", "1000 * mean(e)", "mean(e)"])
def test_a_formula_without_events_passes_no_gate_on_its_limit(formula):
    report = bm.evaluate({"e": np.zeros(300), "w": np.arange(300) % 9 + 1}, metrics={"f": formula})
    assert report.get("f").value == 0
    assert not report.check("f.high<1e-9")

"""Each recipe of the manual gives what the usual tool for it gives."""

import re

import numpy as np
import pandas as pd
import pytest

from conftest import ROOT, peer

WORDS = np.array(["the", "a", "cat", "dog", "sat", "ran", "on", "mat"])


@pytest.fixture(scope="module")
def recipes():
    names = {}
    page = (ROOT / "docs" / "recipes.md").read_text()
    exec("".join(re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)), names)
    return names


def sentences(*error_rates):
    """Some references, and then a model's hypotheses for each rate."""
    random = np.random.default_rng(0)
    references = [random.choice(WORDS, random.integers(5, 15)) for _ in range(300)]
    yield [" ".join(each) for each in references]
    for rate in error_rates:
        yield [
            " ".join(
                np.where(random.random(len(each)) < rate, "um", each)[: 20 - random.integers(12)]
            )
            for each in references
        ]


def test_word_error_rate(recipes):
    jiwer = peer("jiwer")
    references, hypotheses = sentences(0.1)
    report = recipes["word_error_rate"](references, hypotheses, np.arange(300) % 60)
    assert report.get("wer").value == pytest.approx(jiwer.wer(references, hypotheses))


def test_corpus_bleu_and_its_paired_test(recipes):
    sacrebleu = peer("sacrebleu")
    references, old, new = sentences(0.2, 0.1)
    report = recipes["corpus_bleu"](references, {"old": old, "new": new})
    theirs = sacrebleu.BLEU().corpus_score(new, [references], n_bootstrap=1000)
    ours = report.get("bleu", model="new")
    assert ours.value == pytest.approx(theirs.score)
    assert (ours.high - ours.low) / 2 == pytest.approx(theirs._ci, rel=0.2)
    assert report.comparison("bleu").p_value < 0.001


def test_entity_f1(recipes):
    seqeval = peer("seqeval.metrics")
    random = np.random.default_rng(0)
    tags = ["O", "O", "B-PER", "I-PER", "B-LOC"]
    truth = random.choice(tags, (200, 9))
    guess = np.where(random.random(truth.shape) < 0.2, random.choice(tags, truth.shape), truth)
    report = recipes["entity_f1"](truth.tolist(), guess.tolist())
    assert report.get("entity_f1").value == pytest.approx(
        seqeval.f1_score(truth.tolist(), guess.tolist())
    )


def test_dice_for_each_image(recipes):
    torch, segmentation = peer("torch"), peer("torchmetrics.segmentation")
    random = np.random.default_rng(0)
    masks, predicted = random.random((2, 30, 8, 8)) < random.uniform(0.1, 0.6, (30, 1, 1))
    masks[3] = predicted[3] = False
    theirs = segmentation.DiceScore(1, average="macro")(
        torch.tensor(predicted)[:, None], torch.tensor(masks)[:, None]
    )
    assert recipes["mean_dice"](masks, predicted).get("dice").value == pytest.approx(theirs.item())


def test_mase(recipes):
    losses = peer("utilsforecast.losses")
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"unique_id": np.arange(40).repeat(30), "ds": np.tile(np.arange(30), 40)})
    rows["y"] = random.normal(size=1200) * (1 + rows.unique_id)
    train, test = rows[rows.ds < 24], rows[rows.ds >= 24].assign(forecast=0.5)
    theirs = losses.mase(test, ["forecast"], 7, train)["forecast"].mean()
    assert recipes["mase"](train, test, 7).get("mase").value == pytest.approx(theirs)


def test_profit_and_net_benefit(recipes, example):
    rows, report = pd.read_csv(example), recipes["decisions"]
    flagged, churned = rows.new >= 0.2, rows.churned.isin([1, True, "yes"])
    tp, fp = (flagged & churned).sum(), (flagged & ~churned).sum()
    assert report.get("profit", model="new").value == pytest.approx(40 * tp - 10 * fp)
    assert report.get("net_benefit", model="new").value == pytest.approx((tp - fp / 4) / len(rows))


def test_accuracy_beside_latency_and_cost(recipes):
    own = recipes["answers"].query("model == 'large'")
    found = [
        recipes["serving"].get(name, model="large").value
        for name in ("mean", "p95_latency", "cost_per_1k")
    ]
    p95 = np.quantile(own.seconds, 0.95, method="inverted_cdf")
    assert found == pytest.approx([own.correct.mean(), p95, 1000 * own.dollars.mean()])

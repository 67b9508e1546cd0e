"""`bulkmetrics.torch` in one process, against torchmetrics and `evaluate`."""

import copy
import io
import pickle
import subprocess
import sys

import numpy as np
import pytest

import bulkmetrics as bm
from conftest import peer

torch, torchmetrics = peer("torch"), peer("torchmetrics")
Metrics, compute_metrics = bm.torch.Metrics, bm.torch.compute_metrics


@pytest.fixture
def batches():
    torch.manual_seed(0)
    target = torch.randint(0, 2, (1000,))
    logits = torch.randn(1000, 2) + torch.nn.functional.one_hot(target)
    return list(zip(logits.split(128), target.split(128), strict=True))


def auc_of(batches):
    logits, target = map(torch.cat, zip(*batches, strict=True))
    return bm.metrics.roc_auc_score(target, logits[:, 1] - logits[:, 0])


def test_the_package_loads_neither_torch_nor_spark():
    program = "import sys, bulkmetrics; bulkmetrics.evaluate(value=[1])\n"
    program += "print({'torch', 'pyspark'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_it_replaces_a_collection(batches):
    kinds = torchmetrics.classification
    theirs = torchmetrics.MetricCollection(
        {"roc_auc": kinds.BinaryAUROC(), "f1": kinds.BinaryF1Score()}
    ).clone(prefix="val_")
    ours = Metrics(["roc_auc", "f1"]).clone(prefix="val_")
    for _ in range(2):
        for logits, target in batches:
            preds = logits.requires_grad_().softmax(1)[:, 1]
            torch.testing.assert_close(
                ours(preds, target), theirs(preds, target), check_dtype=False
            )
        torch.testing.assert_close(ours.compute(), theirs.compute(), check_dtype=False)
        assert ours.report().get("f1").rows == 1000
        ours.reset()
        theirs.reset()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_two_columns_of_logits_in_a_buffer_that_is_reused(batches, dtype):
    metrics, buffer = (
        Metrics("roc_auc", task="binary", logits=True),
        torch.empty(128, 2, dtype=dtype),
    )
    for logits, target in batches:
        metrics.update(buffer[: len(target)].copy_(logits), target)
    rounded = [(logits.to(dtype).float(), target) for logits, target in batches]
    assert metrics.compute()["roc_auc"].item() == pytest.approx(auc_of(rounded), abs=1e-12)
    with pytest.raises(bm.InputError, match="if they are logits"):
        Metrics("roc_auc", task="binary").update(*batches[0])


def test_dynamic_padding_slices_and_formulas():
    torch.manual_seed(1)
    metrics = Metrics(
        ["accuracy", "perplexity", {"cost": "mean(price)"}], logits=True, slices="language"
    )
    kept = []
    for length in (7, 7, 9, 4):
        logits, target = torch.randn(6, length, 5), torch.randint(0, 5, (6, length))
        target[::2, -2:] = -100
        metrics.update(logits, target, language=["de", "en"] * 3, price=torch.full((6,), 2.0))
        kept.append((logits[target >= 0], target[target >= 0]))
    logits, target = map(torch.cat, zip(*kept, strict=True))
    values = metrics.compute()
    assert values["perplexity"].item() == pytest.approx(
        torch.nn.functional.cross_entropy(logits, target).exp().item()
    )
    assert (values["cost"].item(), "accuracy/language_de" in values) == (2, True)


def test_regression_with_clusters_equals_evaluate():
    torch.manual_seed(2)
    target, preds, user = torch.randn(3000), torch.randn(3000, 1), torch.randint(0, 300, (3000,))
    metrics = Metrics("rmse")
    for part in torch.arange(3000).split(2):
        metrics.update(preds[part], target[part], cluster=user[part])
    whole = bm.evaluate(label=target, prediction=preds[:, 0], cluster=user, metrics="rmse")
    assert metrics.report().to_flat(True) == pytest.approx(whole.to_flat(True))


def test_a_bad_batch_is_refused_and_the_others_stay(batches):
    metrics = Metrics("roc_auc", task="binary", logits=True)
    for at, (logits, target) in enumerate(batches):
        metrics.update(logits * (np.nan if at == 3 else 1), target)
    with pytest.raises(bm.InputError, match="differ in length"):
        metrics.update(batches[0][0], batches[0][1][1:])
    with pytest.raises(bm.InputError, match="missing"):
        metrics.compute()
    assert metrics.compute()["roc_auc"].item() == pytest.approx(auc_of(batches[:3] + batches[4:]))


def test_an_id_counts_once_and_keeps_its_target():
    metrics = Metrics("accuracy")
    for ids in (["a", "b"], ["c", "a"]):
        metrics.update(torch.tensor([1, 1]), torch.tensor([each == "a" for each in ids]), id=ids)
    assert metrics.compute()["accuracy"].item() == pytest.approx(1 / 3)
    metrics.update(torch.tensor([1]), torch.tensor([False]), id=["a"])
    with pytest.raises(bm.InputError, match="one id but different targets"):
        metrics.compute()


def test_copies_and_checkpoints_go_on(batches):
    def make():
        return torch.nn.ModuleDict({"metrics": Metrics("roc_auc", task="binary", logits=True)})

    model = make()
    for batch in batches[:4]:
        model.metrics.update(*batch)
    assert not model.state_dict()
    model.metrics.persistent(True)
    stream, loaded = io.BytesIO(), make()
    torch.save(model.state_dict(), stream)
    loaded.load_state_dict(torch.load(io.BytesIO(stream.getvalue())))
    for each in (loaded, copy.deepcopy(model), pickle.loads(pickle.dumps(model)), model):
        for batch in batches[4:]:
            each.metrics.update(*batch)
        assert each.metrics.compute()["roc_auc"].item() == pytest.approx(auc_of(batches))


@pytest.mark.parametrize("logs_object", [False, True])
def test_lightning_logs_each_epoch(batches, logs_object, tmp_path):
    lightning = peer("lightning")

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(1))
            self.metrics = Metrics("auc", task="binary", logits=True, prefix="train_")

        def training_step(self, batch):
            self.metrics(batch[0] * self.weight, batch[1])
            if logs_object:
                self.log_dict(self.metrics, on_step=True, on_epoch=True, batch_size=1)
            return 0 * self.weight.sum()

        def on_train_epoch_end(self):
            assert self.metrics.report().get("auc").rows == 1000
            if not logs_object:
                self.log_dict(self.metrics.compute())
                self.metrics.reset()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    trainer = lightning.Trainer(
        accelerator="cpu",
        max_epochs=2,
        logger=False,
        enable_progress_bar=False,
        default_root_dir=tmp_path,
    )
    trainer.fit(Model(), torch.utils.data.DataLoader(batches, batch_size=None))
    assert trainer.callback_metrics["train_roc_auc"].item() == pytest.approx(auc_of(batches))
    Model().load_state_dict(torch.load(next(tmp_path.glob("**/*.ckpt")))["state_dict"])


@pytest.mark.parametrize("by_batch", [False, True])
def test_the_trainer_of_hugging_face(by_batch, tmp_path):
    transformers = peer("transformers")
    torch.manual_seed(0)
    sizes = {
        "hidden_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "intermediate_size": 8,
    }
    model = transformers.BertForTokenClassification(
        transformers.BertConfig(vocab_size=20, num_labels=3, **sizes)
    ).eval()
    texts = [torch.randint(1, 20, (length,)) for length in range(4, 25)]

    def collate(rows):
        pad = torch.nn.utils.rnn.pad_sequence
        tokens = pad([row["input_ids"] for row in rows], batch_first=True)
        return {
            "input_ids": tokens,
            "attention_mask": tokens > 0,
            "labels": torch.where(tokens > 0, tokens % 3, -100),
        }

    trainer = transformers.Trainer(
        model,
        transformers.TrainingArguments(
            tmp_path, use_cpu=True, batch_eval_metrics=by_batch, report_to=[], disable_tqdm=True
        ),
        data_collator=collate,
        compute_metrics=compute_metrics("accuracy,log_loss"),
    )
    logits = torch.cat([model(text[None]).logits[0] for text in texts])
    loss = torch.nn.functional.cross_entropy(logits, torch.cat(texts) % 3).item()
    for _ in range(2):
        assert trainer.evaluate([{"input_ids": text} for text in texts])[
            "eval_log_loss"
        ] == pytest.approx(loss, rel=1e-5)


@pytest.mark.parametrize("cut", [slice(1, None), slice(None)])
def test_no_kind_of_bad_batch_takes_later_ones_with_it(cut):
    metrics, preds = Metrics("accuracy", task="binary"), torch.rand(8, 2, 5).softmax(1)
    target = preds.argmax(1)
    metrics.update(preds, target)
    metrics.update(preds if cut.start else [object()] * 8, target[:, cut])
    for _ in range(50):
        metrics.update(preds, target)
    with pytest.raises(bm.InputError):
        metrics.compute()
    assert metrics.report().get("accuracy").rows == 51 * 40


@pytest.mark.parametrize("lengths", [(7, 2, 1, 5), (1, 3, 2)])
@pytest.mark.parametrize("axis", [1, 2])
@pytest.mark.parametrize(("task", "classes"), [("binary", 2), (None, 2), (None, 4)])
def test_sequences_of_any_length_keep_their_class_axis(lengths, axis, task, classes):
    metrics = Metrics("accuracy", task=task, logits=True)
    for length in lengths:
        logits = torch.randn(20, length, classes).movedim(2, axis)
        metrics.update(logits, logits.argmax(axis))
    found = metrics.report().get("accuracy")
    assert (found.value, found.rows) == (1, 20 * sum(lengths))


def test_two_columns_of_two_tokens_need_their_axis():
    logits = torch.randn(20, 2, 2)
    with pytest.raises(bm.InputError, match="class_axis"):
        Metrics("accuracy", task="binary", logits=True).update(logits, logits.argmax(1))
    metrics = Metrics("accuracy", task="binary", logits=True, class_axis=1)
    assert metrics(logits, logits.argmax(1))["accuracy"] == 1


@pytest.mark.parametrize(
    ("metric", "preds", "target", "expected"),
    [
        ("accuracy", [0, 1, 2, 2], [0, 1, 1, -100], 2 / 3),
        ("f1", [0, 1, 1, 1], [0, 1, 0, -100], 2 / 3),
        ("accuracy", [[0, 1, 2], [1, 0, 0]], [[0, 1, 1], [1, -100, -100]], 3 / 4),
        ("roc_auc", [0.1, 0.9, 0.95], [0, 1, -100], 1),
        ("mae", [1, -98], [1, -100], 1),
    ],
)
def test_padding_among_classes_needs_no_task(metric, preds, target, expected):
    values = compute_metrics(metric)((np.array(preds), np.array(target)))
    assert values[metric] == pytest.approx(expected)


def test_columns_that_are_no_tensors_mean_what_they_do_to_evaluate():
    label, guess = ["a", "b", "a", "b"], ["a", "a", "a", "b"]
    for part in (
        ["x", np.nan, "x", "y"],
        np.ma.array([1, 2, 1, 2], mask=[0, 1, 0, 0]),
        np.array(["2024-01-01", "2024-01-02"] * 2, "datetime64[ns]"),
    ):
        metrics = Metrics("accuracy", slices="part")
        for _ in range(2):
            metrics.update(guess, label, part=part)
        whole = bm.evaluate(
            label=label, prediction=guess, slices={"part": part}, metrics="accuracy"
        )
        assert metrics.report().to_flat() == whole.to_flat()


def test_a_checkpoint_needs_its_options(batches):
    saved, other = (Metrics("f1", task="binary", logits=True, threshold=at) for at in (0, 1))
    saved.persistent(True)
    for each in (saved, other):
        each.update(*batches[0])
    with pytest.raises(bm.InputError, match='other options: "threshold"'):
        other.load_state_dict(saved.state_dict())
    assert other.report().get("f1").rows == 128


def test_logging_the_object_needs_one_value_for_each_metric():
    metrics, scores = Metrics("roc_auc"), torch.tensor([0.2, 0.7])
    metrics.update({"a": scores, "b": 1 - scores}, torch.tensor([0, 1]))
    with pytest.raises(bm.InputError, match="log compute"):
        dict(metrics.items())["roc_auc"].compute()

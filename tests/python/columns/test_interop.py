"""Arrays of the GPU libraries give the values of NumPy arrays, and stay where they are."""

import ctypes
import decimal
import gc
import os
import re
import subprocess
import sys
import weakref
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

import bulkmetrics as bm
import producers
from producers import CudfFrame, CudfSeries, CupyArray, InterfaceArray, Tensor, TorchTensor

simulated = pytest.mark.skipif("CUDASIM" not in os.environ, reason="needs the simulator")


@pytest.fixture(autouse=True)
def libraries(monkeypatch):
    for name in ("torch", "cupy", "cudf"):
        monkeypatch.setitem(sys.modules, name, getattr(producers, name))


@pytest.fixture
def gpu(device):
    return 0 if device == "cuda" else None


def auc(label, score, **arguments):
    report = bm.evaluate(label=label, score=score, metrics="roc_auc", resamples=0, **arguments)
    return report.get("roc_auc").value


def assert_same_results(actual, expected):
    for ours, theirs in zip(actual.results, expected.results, strict=True):
        assert (ours.metric, ours.slice, ours.class_) == (
            theirs.metric,
            theirs.slice,
            theirs.class_,
        )
        numbers = (theirs.value, theirs.low, theirs.high)
        assert (ours.value, ours.low, ours.high) == pytest.approx(numbers, nan_ok=True)


def run_in_new_process(call, **environment):
    """Runs a function of this file under other settings of the simulator. Gives its stderr."""
    done = subprocess.run(
        [sys.executable, "-c", f"from columns import test_interop; test_interop.{call}"],
        cwd=Path(__file__).parents[1],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.mark.cuda
def test_a_cuda_tensor_is_read_in_place_after_its_producers_stream(binary):
    label, score = binary
    wanted = auc(label, score)
    tensor = Tensor(score.copy(), gpu=0)
    tensor.array[:] = 0
    report = bm.evaluate(label=label, score=tensor, resamples=0)
    assert (report.backend, report.get("roc_auc").value, tensor.streams) == ("cuda", wanted, [1])
    accumulator = bm.Accumulator(resamples=0)
    accumulator.update(label=label, score=tensor)
    tensor.copy.free()
    assert accumulator.result().get("roc_auc").value == wanted


def use_the_second_gpu():
    sys.modules.update(torch=producers.torch, cupy=producers.cupy)
    label = np.arange(600) % 2
    score = np.sin(np.arange(600)) + label
    wanted = auc(label, score, device="cpu")
    free = producers.free_bytes(0)
    valid = InterfaceArray(np.ones(600, bool), 1)
    for put in (
        lambda values: TorchTensor(values, gpu=1),
        lambda values: CupyArray(values, 1),
        lambda values: InterfaceArray(values, 1, stream=2, mask=valid),
    ):
        assert auc(put(label), put(score)) == wanted
        assert auc("y", "s", data={"y": put(label), "s": put(score)}, where="y < 2") == wanted
        report = bm.evaluate(label=put(score), prediction=put(score), resamples=0)
        assert (report.task, report.backend) == ("regression", "cuda")
        assert (producers.current_gpu(), producers.free_bytes(0)) == (0, free)
    with pytest.raises(bm.InputError, match=r"the columns are on GPUs 0 and 1"):
        auc(TorchTensor(label, gpu=0), TorchTensor(score, gpu=1))


@pytest.mark.cuda
@simulated
def test_data_on_the_second_gpu_while_the_first_is_current():
    run_in_new_process("use_the_second_gpu()", CUDASIM_DEVICES="2")


def test_a_torch_view_with_the_negative_bit(binary, gpu):
    view = TorchTensor(-binary[1], gpu=gpu)
    view.negated = True
    assert auc(binary[0], view) == auc(*binary)


def test_a_tensor_that_cannot_be_exported_is_named(binary):
    with pytest.raises(bm.InputError, match=r'column "s".*conjugate bit'):
        auc("y", "s", data={"y": binary[0], "s": TorchTensor(binary[1] + 1j)})


def test_a_sharded_jax_array_is_refused(binary):
    sharded = Tensor(binary[1])
    sharded.sharding = SimpleNamespace(device_set={0, 1})
    with pytest.raises(bm.InputError, match=r"several devices.*jax\.device_put"):
        auc(binary[0], sharded)


def test_sql_on_a_dict_of_tensors(binary, gpu):
    label, score = binary
    halves = (score.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    tensors = {
        "y": Tensor(label[:, None], gpu=gpu),
        "s": Tensor(np.repeat(score, 2)[::2], gpu=gpu),
        "half": Tensor(halves, gpu=gpu, bfloat16=True),
        "both": Tensor(np.asfortranarray(np.column_stack([1 - score, score])), gpu=gpu),
    }
    kept = score > 0.25
    wanted = auc(label[kept], score[kept])
    assert auc("y", "s", data=tensors, where="half > 0.25") == wanted
    above = {"label": "y", "score": "half", "threshold": 0.5001, "metrics": "tp", "resamples": 0}
    flagged = [
        bm.evaluate(tensors, where=each, **above).get("tp").value for each in (None, "s > 0.25")
    ]
    assert flagged == [label[score >= 0.5].sum()] * 2  # In bfloat16 the threshold is 0.5.
    report = bm.evaluate(tensors, label="y", class_scores="both", where="s > 0.25", resamples=0)
    assert report.get("roc_auc", class_=1).value == pytest.approx(wanted)


@pytest.mark.cuda
@pytest.mark.parametrize(
    "layout",
    [
        lambda values: values.astype(np.float16),
        lambda values: np.repeat(values[::-1], 2)[::-2],
        lambda values: values[:, None],
    ],
)
def test_the_cuda_array_interface(binary, layout):
    label, score = binary
    part = np.arange(300) % 3
    report = bm.evaluate(
        label=InterfaceArray(label == 1),
        score=InterfaceArray(layout(score)),
        slices=[InterfaceArray(part)],
        resamples=0,
    )
    assert report.backend == "cuda"
    assert_same_results(report, bm.evaluate(label=label, score=score, slices=[part], resamples=0))


@pytest.mark.cuda
def test_the_stream_of_an_interface_is_waited_for(binary):
    """A download reaches pinned memory no sooner than its stream gets to it."""
    stream, pinned, size = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_size_t(8)
    producers.cuda("cudaStreamCreateWithFlags", ctypes.byref(stream), 1)
    producers.cuda("cudaMallocHost", ctypes.byref(pinned), size)
    array = InterfaceArray(binary[1], stream=stream.value)
    source = ctypes.c_void_p(array.copy.address)
    producers.cuda("cudaMemcpyAsync", pinned, source, size, 2, stream)
    assert auc(binary[0], array) == auc(*binary)
    assert ctypes.c_double.from_address(pinned.value).value == binary[1][0]
    producers.cuda("cudaFreeHost", pinned)
    producers.cuda("cudaStreamDestroy", stream)


@pytest.mark.cuda
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int8])
def test_masked_values_are_missing(binary, dtype):
    label, score = binary[0], (binary[1] * 64).astype(dtype)
    valid = np.arange(300) % 7 != 3
    masked = InterfaceArray(score, mask=InterfaceArray(valid))
    with pytest.raises(bm.InputError, match="43 missing values, first in row 3"):
        auc(label, masked)
    assert auc(label, masked, missing="drop") == auc(label[valid], score[valid])


@pytest.mark.cuda
def test_a_mask_is_broadcast(binary):
    label, scores = binary[0], np.column_stack([1 - binary[1], binary[1]])
    valid = np.arange(300) % 7 != 3
    masked = InterfaceArray(np.asfortranarray(scores), mask=InterfaceArray(valid[:, None]))
    assert_same_results(
        bm.evaluate(label=label, class_scores=masked, missing="drop", resamples=0),
        bm.evaluate(label=label[valid], class_scores=scores[valid], resamples=0),
    )


@pytest.mark.cuda
def test_interfaces_that_cannot_be_read():
    values = np.array([2**62, 2**62 + 1])
    refused = {
        "not aligned": {"strides": (4,)},
        "byte order": {"typestr": ">i8"},
        "3 dimensions": {"shape": (2, 1, 1)},
        "on no GPU": {"data": (values.ctypes.data, False)},
        "mask has the shape": {"mask": InterfaceArray(np.ones((2, 2), bool))},
        "too large for float64": {"mask": InterfaceArray(np.ones(2, bool))},
    }
    for message, entries in refused.items():
        with pytest.raises(bm.InputError, match=message):
            auc([0, 1], InterfaceArray(values, **entries))


@pytest.mark.cuda
def test_an_empty_interface_is_an_empty_batch():
    accumulator = bm.Accumulator()
    accumulator.update(label=InterfaceArray(np.zeros(0)), score=InterfaceArray(np.zeros(0)))
    assert accumulator.rows == 0


@pytest.fixture
def frame(binary):
    label, score = binary
    rows = np.arange(300)
    return {
        "label": pa.array(np.where(label, "yes", "no"), mask=rows == 5),
        "code": pa.array(label * 10).dictionary_encode(),
        "score": pa.array(score.astype(np.float32), mask=rows == 9),
        "both": pa.array(np.column_stack([1 - score, score]).tolist()),
        "weight": pa.array([decimal.Decimal(int(row) % 3 + 1) / 2 for row in rows]),
        "town": pa.array(np.array(["b", "a"])[rows % 2], mask=rows < 9).dictionary_encode(),
        "flag": pa.array(rows % 3 == 0, mask=rows > 290),
        "size": pa.array(rows % 2, mask=rows > 290),
        "huge": pa.array(2**62 + rows % 2, mask=rows > 290),
        "user": pa.array([f"user {row % 20}" for row in rows]),
        "time": pa.array((rows * 500).astype("datetime64[ms]"), mask=rows == 7),
    }


@pytest.mark.cuda
@pytest.mark.parametrize(
    "arguments",
    [
        {"label": "label", "score": "score", "slices": ["town", "flag", "size", "huge"]},
        {"label": "label", "score": "score", "weight": "weight", "cluster": "user"},
        {"label": "code", "class_scores": "both", "classes": [0, 10]},
        {"label": "score", "prediction": "code", "task": "regression"},
        {"label": "label", "prediction": "town"},
    ],
)
def test_a_cudf_frame_stays_on_its_gpu(frame, arguments):
    arguments = {**arguments, "missing": "drop", "resamples": 8, "figures": False}
    CudfSeries.downloaded = 0
    report = bm.evaluate(CudfFrame(frame), **arguments)
    assert (report.backend, CudfSeries.downloaded < 30) == ("cuda", True)
    assert_same_results(report, bm.evaluate(frame, **arguments, device="cpu"))


@pytest.mark.cuda
def test_a_cudf_frame_in_sql_and_with_features(frame):
    arguments = {"label": "label", "score": "score", "where": "town = 'a'", "missing": "drop"}
    assert_same_results(*(bm.evaluate(each, **arguments) for each in (CudfFrame(frame), frame)))
    few = {name: frame[name] for name in ("time", "both", "town")}
    assert_same_results(
        bm.drift(
            CudfFrame(few),
            CudfFrame({name: few[name][99:] for name in few}),
            features="*",
            resamples=0,
        ),
        bm.drift(few, {name: few[name][99:] for name in few}, features="*", resamples=0),
    )


@pytest.mark.cuda
def test_a_cudf_index_and_series(binary):
    assert auc(producers.CudfIndex(binary[0]), CudfSeries(binary[1])) == auc(*binary)


@pytest.mark.cuda
def test_cudf_columns_that_cannot_be_read():
    with pytest.raises(bm.InputError, match="where numbers are needed"):
        auc([0, 1], CudfSeries(["a", "b"]))
    with pytest.raises(bm.InputError, match="too large for float64"):
        auc([0, 1], CudfSeries([2**62, None]))
    with pytest.raises(bm.InputError, match="differ in length, first in row 1"):
        bm.evaluate(label=[0, 1], class_scores=CudfSeries([[0.5, 0.5], [1.0]]))
    with pytest.raises(bm.InputError, match="rows without a list"):
        bm.evaluate(label=[0, 1], class_scores=CudfSeries([[0.5, 0.5], None]))


@pytest.mark.cuda
def test_drop_ins_on_a_gpu():
    random = np.random.default_rng(0)
    one_hot, scores = np.eye(3)[random.integers(0, 3, 50)], random.dirichlet(np.ones(3), 50)
    weight = random.random(50)
    for put in (CupyArray, InterfaceArray, lambda values: CudfFrame(dict(enumerate(values.T)))):
        for metric, options in (
            (bm.metrics.log_loss, {}),
            (bm.metrics.r2_score, {"multioutput": "variance_weighted"}),
            (bm.metrics.roc_auc_score, {"average": "samples"}),
        ):
            actual = metric(put(one_hot), put(scores), sample_weight=CupyArray(weight), **options)
            assert actual == pytest.approx(metric(one_hot, scores, sample_weight=weight, **options))


def evaluate_without_a_task(rows):
    sys.modules.update(cupy=producers.cupy)
    flags = np.arange(rows) % 2
    late = np.append(flags[1:], 0.5)
    for label, task in (
        (np.arange(rows) / 7, "regression"),
        (late, "regression"),
        (flags, "binary"),
    ):
        report = bm.evaluate(label=CupyArray(label), prediction=CupyArray(flags), resamples=0)
        assert report.task == task
    one_hot = CupyArray(np.eye(2)[flags])
    assert bm.metrics.r2_score(one_hot, one_hot, multioutput="variance_weighted") == 1
    assert bm.metrics.log_loss(one_hot, one_hot) < 1e-9


@pytest.mark.cuda
@simulated
def test_no_column_is_downloaded():
    def downloaded(rows):
        profile = run_in_new_process(f"evaluate_without_a_task({rows})", CUDASIM_PROFILE="1")
        return int(re.search(r"D2H (\d+)", profile)[1])

    # The search for a late fraction ends by reading a run of up to 256 values, whose length varies.
    assert downloaded(160_000) == pytest.approx(downloaded(10_000), abs=256 * 8)


@pytest.mark.cuda
@simulated
def test_release_memory_reaches_accumulators(binary):
    bm.release_memory()
    free = producers.free_bytes()
    accumulator = bm.Accumulator(device="cuda", resamples=0)
    accumulator.update(label=binary[0], score=binary[1])
    assert producers.free_bytes() < free
    bm.release_memory()
    assert producers.free_bytes() == free
    assert accumulator.result().get("roc_auc").value == auc(*binary)


def test_an_accumulator_outlives_release_memory_but_not_its_last_reference(binary):
    accumulator = bm.Accumulator(resamples=0)
    accumulator.update(label=binary[0], score=binary[1])
    bm.release_memory()
    assert accumulator.result().get("roc_auc").value == auc(*binary)
    reference = weakref.ref(accumulator)
    del accumulator
    gc.collect()
    assert reference() is None

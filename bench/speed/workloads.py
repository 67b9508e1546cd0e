"""The data that the benchmarks share."""

import ctypes
from typing import Any

import numpy as np


def binary(rows: int, share: float = 0.5, seed: int = 0) -> tuple[Any, Any]:
    """Labels, and float32 scores that are sigmoid(N(0, 1) + 1.5 label)."""
    random = np.random.default_rng(seed)
    label = random.random(rows) < share
    logit = random.standard_normal(rows, dtype=np.float32) + np.float32(1.5) * label
    return label, 1 / (1 + np.exp(-logit))


def multiclass(rows: int, classes: int) -> tuple[Any, Any]:
    """Labels, and the float32 softmax of N(0, 1) with 2 added for the true class."""
    random = np.random.default_rng(0)
    label = random.integers(0, classes, rows)
    scores = random.standard_normal((rows, classes), dtype=np.float32)
    scores[np.arange(rows), label] += 2
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    return label, scores


def pixels(rows: int, classes: int, images: int) -> dict[str, Any]:
    """Arguments of `evaluate` for byte labels, 80% of them predicted right, image by image."""
    random = np.random.default_rng(0)
    label, guess = random.integers(0, classes, (2, rows), dtype=np.uint8)
    return {
        "label": label,
        "prediction": np.where(random.random(rows, dtype=np.float32) < 0.8, label, guess),
        "cluster": np.repeat(np.arange(images, dtype=np.int32), rows // images),
        "task": "multiclass",
    }


def other_shapes(rows: int) -> dict[str, dict[str, Any]]:
    """Arguments of `evaluate` that keep the code from being tuned to one kind of data."""
    random = np.random.default_rng(1)
    label, score = binary(rows)
    order = np.argsort(score)
    plain = {"label": label, "score": score}
    return {
        "101 distinct scores": plain | {"score": score.round(2)},
        "sorted input": {"label": label[order], "score": score[order]},
        "float64 logits": plain | {"score": random.standard_normal(rows) + 1.5 * label},
        "weights": plain | {"weight": random.random(rows)},
        "1,000 Zipf slices": plain | {"slices": {"part": random.zipf(1.5, rows) % 1000}},
    }


class BFloat16:
    """An array of 16-bit words, handed over by DLPack as bfloat16, which NumPy lacks."""

    def __init__(self, bits: Any) -> None:
        self.bits, self.shape = bits, bits.shape

    @classmethod
    def of(cls, numbers: Any) -> "BFloat16":
        return cls((numbers.view(np.uint32) >> 16).astype(np.uint16))

    def __dlpack_device__(self) -> Any:
        return self.bits.__dlpack_device__()

    def __dlpack__(self, stream: Any = None) -> Any:
        capsule = self.bits.__dlpack__()
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        place_of_type, bfloat = 20, 4
        ctypes.c_uint8.from_address(tensor + place_of_type).value = bfloat
        return capsule

"""A share as tensors of bytes, which `torch.load` reads without running any code."""

import io
import json
from typing import Any

import numpy as np
import torch

from bulkmetrics._accumulator import Accumulator
from bulkmetrics.torch._repeats import SeenIds
from bulkmetrics.torch._share import Share


def as_tensor(share: Share) -> Any:
    share.flush()
    arrays: dict[str, Any] = {"ids": share.seen.ids, "totals": share.seen.totals}
    if share.accumulator is not None:
        state = share.accumulator.__getstate__()
        arrays["saved"] = np.frombuffer(state.pop("saved"), np.uint8)
        arrays |= {f"items {number}": run for number, run in enumerate(state.pop("items"))}
        state |= {"options": share.implied, "outcomes": sorted(state["outcomes"])}
        arrays["state"] = np.array(json.dumps(state))
    stream = io.BytesIO()
    np.savez(stream, **arrays)
    return torch.frombuffer(bytearray(stream.getbuffer()), dtype=torch.uint8)


def restored(empty: Share, tensor: Any) -> Share:
    """The options are those of `empty`, and what the first batch implied."""
    with np.load(io.BytesIO(tensor.cpu().numpy().tobytes()), allow_pickle=False) as arrays:
        empty.seen = SeenIds(arrays["ids"], arrays["totals"])
        if "state" in arrays:
            state = json.loads(str(arrays["state"]))
            empty.implied = state["options"]
            state["options"] = Accumulator(**(empty.implied | empty.options)).__getstate__()[
                "options"
            ]
            state["items"] = [arrays[name] for name in arrays if name.startswith("items ")]
            state |= {"saved": arrays["saved"].tobytes(), "outcomes": frozenset(state["outcomes"])}
            empty.accumulator = Accumulator.__new__(Accumulator)
            empty.accumulator.__setstate__(state)
    return empty

"""A share as tensors of bytes, which `torch.load` reads without running any code."""

import io
import json
import uuid
from typing import Any

import numpy as np
import torch

from bulkmetrics._accumulator import MAY_DIFFER, Accumulator
from bulkmetrics._errors import InputError, quoted
from bulkmetrics.torch._repeats import SeenIds
from bulkmetrics.torch._share import Share


def _options_of(share: Share) -> dict[str, str]:
    """Those that affect the report."""
    return {name: repr(each) for name, each in share.options.items() if name not in MAY_DIFFER}


def as_tensor(share: Share) -> Any:
    # Under DDP the last batch must go on waiting, so a copy takes it in.
    share = Share.joined([share])
    arrays: dict[str, Any] = {"ids": share.seen.ids, "totals": share.seen.totals}
    if share.accumulator is not None:
        state = share.accumulator.__getstate__()
        arrays["saved"] = np.frombuffer(state.pop("saved"), np.uint8)
        arrays |= {f"items {number}": run for number, run in enumerate(state.pop("items"))}
        state |= {"options": share.implied, "outcomes": sorted(state["outcomes"])}
        state |= {"given": _options_of(share), "names": [*share.checkpoints, uuid.uuid4().hex]}
        arrays["state"] = np.array(json.dumps(state))
    stream = io.BytesIO()
    np.savez(stream, **arrays)
    return torch.frombuffer(bytearray(stream.getbuffer()), dtype=torch.uint8)


def restored(empty: Share, tensor: Any) -> Share:
    """Puts the rows into `empty`, which must have the options that they were saved with."""
    with np.load(io.BytesIO(tensor.cpu().numpy().tobytes()), allow_pickle=False) as arrays:
        empty.seen = SeenIds(arrays["ids"], arrays["totals"])
        if "state" in arrays:
            state = json.loads(str(arrays["state"]))
            if differing := {
                name for name, _ in state["given"].items() ^ _options_of(empty).items()
            }:
                raise InputError(
                    f"the rows were saved with other options: {quoted(sorted(differing))}"
                )
            empty.implied, empty.checkpoints = state["options"], frozenset(state["names"])
            state["options"] = empty.new_accumulator().__getstate__()["options"]
            state["items"] = [arrays[name] for name in arrays if name.startswith("items ")]
            state |= {"saved": arrays["saved"].tobytes(), "outcomes": frozenset(state["outcomes"])}
            empty.accumulator = Accumulator.__new__(Accumulator)
            empty.accumulator.__setstate__(state)
    return empty

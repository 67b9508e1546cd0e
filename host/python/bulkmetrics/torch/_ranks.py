"""Makes one report of the rows of all processes. The first one evaluates, and tells the others."""

import pickle
from typing import Any

import torch.distributed as dist

from bulkmetrics._errors import InputError
from bulkmetrics._report import Report
from bulkmetrics.torch._share import Share, on_host


def is_distributed(group: Any) -> bool:
    return bool(dist.is_available() and dist.is_initialized() and dist.get_world_size(group) > 1)


def is_true_anywhere(flag: bool, group: Any) -> bool:
    flags = [flag] * dist.get_world_size(group)
    dist.all_gather_object(flags, flag, group)
    return any(flags)


def report_of(shares: list[Share]) -> Report:
    whole = Share.joined(shares) if shares[1:] or shares[0].waiting else shares[0]
    if whole.accumulator is None:
        raise InputError("there are no rows", "call update() first")
    return whole.accumulator.result()


def report_of_all(share: Share, error: Exception | None, group: Any) -> Report:
    """Every process makes the same calls whatever fails, so that none is left waiting."""
    first = 0 if group is None else dist.get_global_rank(group, 0)
    is_first = dist.get_rank() == first
    own = b""
    try:
        if error is not None:
            raise error
        if not share.has_ids:
            share.flush()
        share.waiting = list(map(on_host, share.waiting))
        own = own if is_first else pickle.dumps(share)
    except Exception as failure:
        failure.add_note(f"This was raised on rank {dist.get_rank()}.")
        own = _sendable(failure)
    parts = [b""] * dist.get_world_size(group)
    dist.gather_object(own, parts if is_first else None, first, group)
    message = [b""]
    if is_first:
        try:
            message = [
                pickle.dumps(report_of([_received(each) if each else share for each in parts]))
            ]
        except Exception as failure:
            message = [_sendable(failure)]
    dist.broadcast_object_list(message, first, group)
    report: Report = _received(message[0])
    return report


def _sendable(error: Exception) -> bytes:
    try:
        packed = pickle.dumps(error)
        pickle.loads(packed)
    except Exception:
        return pickle.dumps(RuntimeError(f"{type(error).__name__}: {error}"))
    return packed


def _received(packed: bytes) -> Any:
    found = pickle.loads(packed)
    if isinstance(found, Exception):
        raise found
    return found

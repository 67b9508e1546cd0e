"""One engine for each thread, kept so that its scratch memory serves the next call."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol
from weakref import WeakSet

from bulkmetrics import _core
from bulkmetrics._errors import InputError


class HasScratch(Protocol):
    def _release_memory(self) -> None: ...


_idle = threading.local()
_others: WeakSet[HasScratch] = WeakSet()
_others_lock = threading.RLock()
_DEVICE = re.compile(r"auto|cpu|cuda(?::(\d{1,4}))?")


def read_device(device: str) -> tuple[_core.Device, int | None]:
    match = _DEVICE.fullmatch(device)
    if match is None:
        raise InputError(
            f'there is no device "{device}"', "`device` takes auto, cpu, cuda or cuda:N"
        )
    return _core.Device[device.partition(":")[0]], None if match[1] is None else int(match[1])


@contextmanager
def engine_for(device: str, threads: int, gpu: int | None = None) -> Iterator[_core.Engine]:
    """Lends the thread's engine. A nested call, as from `progress`, gets another one.

    `gpu` is the one to use if `device` names none.
    """
    wanted = (device, threads, gpu)
    key, engine = _idle.__dict__.pop("engine", (None, None))
    if key != wanted:
        kind, named = read_device(device)
        engine = _core.Engine(kind, gpu if named is None else named, threads)
    try:
        yield engine
    finally:
        _idle.engine = (wanted, engine)


def track_scratch(holder: HasScratch) -> None:
    """Lets `release_memory` reach something with an engine of its own, for as long as it lives."""
    with _others_lock:
        _others.add(holder)


def release_memory() -> None:
    """Free the host and GPU scratch memory that this thread and all accumulators keep.

    Accumulators keep their rows. One that another thread is using right now is left alone.
    """
    _idle.__dict__.clear()
    with _others_lock:
        holders = list(_others)
    for holder in holders:
        holder._release_memory()

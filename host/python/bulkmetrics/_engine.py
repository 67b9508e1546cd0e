"""One engine for each thread, kept so that its scratch memory serves the next call."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from bulkmetrics import _core
from bulkmetrics._errors import InputError

_idle = threading.local()
_DEVICE = re.compile(r"auto|cpu|cuda(?::(\d{1,4}))?")


@contextmanager
def engine_for(device: str, threads: int) -> Iterator[_core.Engine]:
    """Lends the thread's engine. It is out of its slot meanwhile, so calls may nest."""
    key, engine = _idle.__dict__.pop("engine", (None, None))
    if key != (device, threads):
        match = _DEVICE.fullmatch(device)
        if match is None:
            raise InputError(
                f'there is no device "{device}"', "`device` takes auto, cpu, cuda or cuda:N"
            )
        gpu = None if match[1] is None else int(match[1])
        engine = _core.Engine(_core.Device[device.partition(":")[0]], gpu, threads)
    try:
        yield engine
    finally:
        _idle.engine = ((device, threads), engine)


def release_memory() -> None:
    """Free the host and GPU scratch memory that this thread keeps between evaluations."""
    _idle.__dict__.clear()

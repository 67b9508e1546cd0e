"""`bulkmetrics doctor`: what this installation runs on, and whether its results hold there."""

import platform
from collections.abc import Callable, Iterator

from bulkmetrics import _core
from bulkmetrics._cli.self_test import Check, checks_on
from bulkmetrics._errors import DeviceError, counted

_MAX_MISMATCHES_SHOWN = 10


def examine(show: Callable[[str], None]) -> bool:
    """Shows each line as soon as it is known, and tells whether all values agreed.

    If a GPU fails and nothing disagrees, its `DeviceError` is raised after the others are checked.
    """
    for line in _description():
        show(line)
    agreed = True
    failure: DeviceError | None = None
    for device in ["cpu", *(f"cuda:{gpu}" for gpu in range(_core.gpu_count()))]:
        try:
            checks = list(checks_on(device))
        except DeviceError as error:
            show(f"check of {device}: FAILED, {error}")
            failure = error
            continue
        for line in _verdict(device, checks):
            show(line)
        agreed = agreed and all(check.agrees for check in checks)
    if agreed and failure is not None:
        raise failure
    return agreed


def _description() -> Iterator[str]:
    yield f"bulkmetrics {_core.version}, Python {platform.python_version()}"
    if (cuda := _core.cuda_build()) is None:
        yield f"build: {_core.compiler}, without CUDA"
    else:
        targets = ", ".join(map(_capability, cuda.architectures))
        yield f"build: {_core.compiler}, CUDA {_version(cuda.version)} for capability {targets}"
    yield f"cpu: {platform.machine()}, {_core.instruction_set()} instructions"
    if cuda is not None:
        driver = _core.driver_version()
        yield f"driver: for CUDA up to {_version(driver)}" if driver else "driver: none"
    if _core.gpu_count() == 0:
        yield f"no GPU is usable: {_core.cuda_problem()}"
    for gpu in range(_core.gpu_count()):
        card = _core.describe_card(gpu)
        yield (
            f"cuda:{gpu}: {card.name}, capability {_capability(card.architecture)}, "
            f"{card.multiprocessors} multiprocessors, {card.bytes / 2**30:.1f} GiB"
        )


def _verdict(device: str, checks: list[Check]) -> Iterator[str]:
    wrong = [check for check in checks if not check.agrees]
    if not wrong:
        yield f"check of {device}: all {counted(len(checks), 'value')} agree"
        return
    yield f"check of {device}: MISMATCH in {len(wrong)} of {counted(len(checks), 'value')}"
    for check in wrong[:_MAX_MISMATCHES_SHOWN]:
        yield f"  {check.what}: {check.actual!r}, not {check.expected!r}"


def _version(number: int) -> str:
    return f"{number // 1000}.{number % 1000 // 10}"


def _capability(architecture: int) -> str:
    return f"{architecture // 100}.{architecture % 100 // 10}"

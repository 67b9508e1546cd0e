"""Adds to a call's arguments what its gates need, where the call can take that."""

from collections.abc import Collection
from typing import Any

from bulkmetrics._errors import InputError
from bulkmetrics._report.gates import FOUND_SLICES, Gate, conditions_of
from bulkmetrics._run.settings import as_names, is_in_catalogue


def with_gated(arguments: dict[str, Any], declared: Collection[str]) -> dict[str, Any]:
    gates = list(map(Gate.parse, conditions_of(arguments["require"])))
    if not gates:
        return arguments
    if "depth" in declared and any(gate.slice_columns for gate in gates):
        raise InputError(
            "the slices of a search are not known beforehand",
            f"write `require` as {FOUND_SLICES}==0",
        )
    added: dict[str, Any] = {}
    metrics = [gate.metric for gate in gates]
    if "gaps" in declared:
        added["gaps"] = arguments["gaps"] or any(gate.section == "gaps" for gate in gates)
    else:  # A gate may name an analysis's own output, such as psi or test_recall.
        metrics = [name.removeprefix("test_").removeprefix("out_of_bag_") for name in metrics]
        metrics = list(filter(is_in_catalogue, metrics))
    if "metrics" in declared and metrics:
        given = as_names(arguments["metrics"])
        added["metrics"] = list(dict.fromkeys((given or ["default"]) + metrics))
        if arguments["figures"] is None:
            added["figures"] = "figures" in declared and not given and bool(arguments["resamples"])
    slices = _named_slices(arguments["slices"])
    if "slices" in declared and slices is not None:
        present = [(), (arguments.get("window"),), *slices]
        wanted = (gate.slice_columns for gate in gates if gate.slice_columns not in present)
        added["slices"] = [*slices, *dict.fromkeys(wanted)] or None
    return arguments | added


def _named_slices(given: Any) -> list[tuple[str, ...]] | None:
    """The columns of each slicing, or None for arrays, to which no name can be added."""
    if given is None or isinstance(given, str):
        return [(given,)] if given else []
    if not isinstance(given, list | tuple):
        return None
    crosses = [tuple(each) if isinstance(each, list | tuple) else (each,) for each in given]
    return crosses if all(isinstance(name, str) for each in crosses for name in each) else None

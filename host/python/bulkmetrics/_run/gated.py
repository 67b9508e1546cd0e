"""Adds to a call's arguments what its gates and `macro_over` need, where it can take that."""

from collections.abc import Collection
from typing import Any

from bulkmetrics import _core
from bulkmetrics._columns.formulas import formulas_in
from bulkmetrics._errors import InputError
from bulkmetrics._run.metric_list import is_in_catalogue, with_rates
from bulkmetrics._run.settings import as_conditions


def with_macro_slices(arguments: dict[str, Any]) -> dict[str, Any]:
    if (name := arguments["macro_over"]) is None:
        return arguments
    if not isinstance(name, str):
        raise InputError("macro_over is not the name of a column", "name one of `slices`")
    slices = _named_slices(arguments)
    is_sliced = slices is None or (name,) in slices
    return arguments if is_sliced else arguments | {"slices": [(name,), *(slices or ())]}


def with_gated(
    arguments: dict[str, Any], declared: Collection[str]
) -> tuple[dict[str, Any], _core.ForGates]:
    """The new arguments, and what was added, which the engine keeps out of its conclusions."""
    gates = list(map(_core.Condition, as_conditions(arguments["require"])))
    if not gates:
        return arguments, _core.ForGates([], [], False)
    if "depth" in declared and any(gate.slice_columns for gate in gates):
        raise InputError(
            "the slices of a search are not known beforehand", "write `require` as found_slices==0"
        )
    added: dict[str, Any] = {}
    given = arguments["metrics"]
    own = {each.name.lower() for each in formulas_in(given)}
    mean = arguments["value"].lower() if isinstance(arguments["value"], str) else None
    names = [
        "mean" if gate.written_metric == mean else gate.metric
        for gate in gates
        if gate.written_metric not in own
    ]
    has_gaps = arguments["gaps"] or "equalized_odds" in given
    needs_gaps = any(gate.is_of_gaps for gate in gates) or "equalized_odds" in names
    if "gaps" in declared:
        added["gaps"] = bool(has_gaps or needs_gaps)
    else:  # A gate may name an analysis's own output, such as psi or test_recall.
        names = [name.removeprefix("test_").removeprefix("out_of_bag_") for name in names]
        names = list(filter(is_in_catalogue, names))
    metrics = [name for name in with_rates(names) if name not in with_rates(given)]
    if "metrics" in declared and metrics:
        added["metrics"] = list(dict.fromkeys((given or ["default"]) + metrics))
        if arguments["figures"] is None:
            added["figures"] = "figures" in declared and not given and bool(arguments["resamples"])

    slicings = {}
    if "slices" in declared and (slices := _named_slices(arguments)) is not None:
        present = set(map(frozenset, [(), (arguments.get("window"),), *slices]))
        wanted = {frozenset(gate.slice_columns): tuple(gate.slice_columns) for gate in gates}
        slicings = {columns: each for columns, each in wanted.items() if columns not in present}
        if slicings:
            added["slices"] = [*slices, *slicings.values()]
    for_gates = _core.ForGates(metrics, list(slicings.values()), needs_gaps and not has_gaps)
    return arguments | added, for_gates


def _named_slices(arguments: dict[str, Any]) -> list[tuple[str, ...]] | None:
    """The columns of each slicing, or None for arrays, to which no name can be added."""
    given = arguments["slices"]
    listed = [] if given is None else [given] if isinstance(given, str) else given
    if not isinstance(listed, list | tuple):
        return None
    crosses = [tuple(each) if isinstance(each, list | tuple) else (each,) for each in listed]
    if not all(isinstance(name, str) for each in crosses for name in each):
        return None
    # A computed column is a slicing by itself unless another use is named for it.
    used = {name for each in crosses for name in each}
    used |= {each for each in arguments.values() if isinstance(each, str)}
    return crosses + [(name,) for name in arguments["slice_expr"] or () if name not in used]

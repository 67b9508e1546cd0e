"""Turns a table with a row for each model and id into one with a column for each model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from bulkmetrics._columns.request import Model, Request, Source
from bulkmetrics._columns.values import Values
from bulkmetrics._errors import InputError, NoRowsError, counted, quoted
from bulkmetrics._io.ids import Keys
from bulkmetrics._io.options import ReadOptions


@contextmanager
def paired_models(request: Request, options: ReadOptions) -> Iterator[None]:
    """Checks the ids, and makes the models. Inside the `with`, errors name the table's own rows."""
    _check_lengths(request)
    model, run, ids, group = (
        request.roles[role].values for role in ("model", "training_run", "id", "group")
    )
    if not model and not run:
        _order_by(_numbered([*group, *ids]), [*group, *ids])
        yield
        return
    if len(model) > 1 or len(run) > 1 or (model and len(request.models) > 1):
        raise InputError(
            "in long format one column names the models, and one holds their output",
            "check `model`",
        )
    if run and not ids and not group:  # Within each of these, the runs' rows pair in order.
        group = [*request.roles["cluster"].values, *request.roles["time"].values]
    if not ids and not group:
        what = "models" if model else "training runs"
        raise InputError(f"nothing pairs the rows of the {what}", "name that column with `id`")
    owners = _numbered([*model, *run])
    firsts = np.unique(owners, return_index=True)[1]
    named = [
        (str(model[0].text_at(row)) if model else "", str(run[0].text_at(row)) if run else "")
        for row in firsts
    ]
    names = [", ".join(filter(None, [name, run and f"run {run}"])) for name, run in named]
    is_union = request.is_ranking and bool(ids)
    keys = _numbered([*group, *ids]) if is_union else _keys(owners, group, ids)
    order = _order_by(owners * (keys.max() + 1) + keys, [*model, *run, *group, *ids])
    if is_union:
        # An item that a model did not retrieve takes all but its score from the first that did.
        rows = np.tile(np.unique(keys, return_index=True)[1], (len(names), 1))
        rows[owners, keys] = np.arange(len(keys))
    else:
        rows = _shared_rows(order, owners, names, keys, ids, options)
        _note_dropped_slices(request, np.bincount(keys)[keys] < len(names), options)
    request.set_models(_split(request, named, names, rows))
    for place, each in enumerate(request.models if is_union else []):
        number = place % len(names)
        each.scores.values = [
            replace(part, array=np.where(owners[rows[number]] == number, part.on_host(), -np.inf))
            for part in each.scores.values
        ]
    # The runs are put in one order, so that the order of the rows does not change their draws.
    places = {
        name: at for at, name in enumerate(dict.fromkeys(each.name for each in request.models))
    }
    request.models.sort(key=lambda each: (places[each.name], each.run))
    try:
        yield
    except InputError as error:
        if error.row is None or error.input != options.input:
            raise
        owner = next((at for at, name in enumerate(names) if f' of {name}"' in error.problem), 0)
        row = int(rows[owner, error.row])
        raise InputError(error.problem, error.advice, row, error.input) from None


def _check_lengths(request: Request) -> None:
    lengths = {part.shape[0] for source in request.sources() for part in source.values}
    if len(lengths) > 1:
        raise InputError(f"the columns differ in length, from {min(lengths)} to {max(lengths)}")
    if lengths == {0}:
        raise NoRowsError("there are no rows")


def _numbered(parts: list[Values]) -> Any:
    """Numbers the distinct rows of these columns, in the order of their first appearance."""
    columns = []
    for part in parts:
        cells = part.on_host()
        is_missing = cells != cells if part.categories is None else cells < 0
        if is_missing.any():
            problem = f'column "{part.name}" has {counted(int(is_missing.sum()), "missing value")}'
            raise InputError(problem, row=int(is_missing.argmax()))
        cells = cells.astype(np.float64).view(np.int64) if cells.dtype.kind == "f" else cells
        columns.append(pa.chunked_array([cells.astype(np.int64, copy=False)]))
    return Keys([columns]).codes[0]


def _keys(owners: Any, group: list[Values], ids: list[Values]) -> Any:
    """Numbers the items. Where the ids say no more than the group, its rows pair in order."""
    keys = _numbered([*group, *ids])
    if not group or keys.max() > _numbered(group).max():
        return keys
    pairs = owners * (keys.max() + 1) + keys
    order = np.argsort(pairs, kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - np.searchsorted(pairs[order], pairs[order])
    return _numbered([Values(keys), Values(places)])


def _order_by(keys: Any, columns: list[Values]) -> Any:
    """The rows in the order of their keys, none of which may be repeated."""
    order = np.argsort(keys, kind="stable")
    repeats = order[1:][keys[order[1:]] == keys[order[:-1]]]
    if repeats.size:
        names = quoted(part.name or "unnamed" for part in columns)
        problem = f"the key {names} is repeated in {counted(repeats.size, 'row')}"
        raise InputError(problem, "check `id`", int(repeats.min()))
    return order


def _shared_rows(
    order: Any, owners: Any, names: list[str], keys: Any, ids: list[Values], options: ReadOptions
) -> Any:
    """The table's row for each model and item. `order` has the rows by model, and then by key."""
    is_shared = np.bincount(keys) == len(names)
    if not is_shared.all():
        row = int(np.argmin(is_shared[keys]))
        lacking = np.setdiff1d(np.arange(len(names)), owners[keys == keys[row]])
        example = f", such as {quoted(part.text_at(row) for part in ids)}" if ids else ""
        problem = (
            f"the models' rows differ: {counted(int((~is_shared).sum()), 'id')} cannot be paired"
            f"{example}, which {quoted(names[each] for each in lacking)} did not have"
        )
        if options.unmatched != "drop" or not is_shared.any():
            raise InputError(problem, "to evaluate just the shared ids, pass `unmatched=drop`", row)
        options.warn("unmatched_ids", f"only the shared ids were evaluated, as {problem}")
        order = order[is_shared[keys[order]]]
    return order.reshape(len(names), -1)


def _note_dropped_slices(request: Request, is_dropped: Any, options: ReadOptions) -> None:
    for source in request.slices if is_dropped.any() else []:
        options.note_dropped([part.take(is_dropped) for part in source.values])


def _split(
    request: Request, named: list[tuple[str, str]], names: list[str], rows: Any
) -> list[Model]:
    """Makes each model from its own rows, and leaves the first one's in the other columns."""
    for source in [*request.roles.values(), *request.slices]:
        for part in source.values if source.role not in ("model", "training_run", "id") else []:
            _check_shared(source.role, part, names, rows)
        source.values = [part.take(rows[0]) for part in source.values]

    def of_each(source: Source) -> Iterator[Source]:
        parts = [part.take(slice(None)) for part in source.values]  # A GPU's are copied once.
        for name, own in zip(names, rows, strict=True):
            taken = [part.take(own) for part in parts]
            if source.width == 1:
                taken = [replace(taken[0], name=f"{taken[0].name or source.role} of {name}")]
            yield replace(source, values=taken)

    def name_of(given: Model) -> str:
        columns = (given.scores or given.predictions).values
        return given.name or (columns[0].name if len(columns) == 1 else "") or "model"

    return [
        Model(name or name_of(given), scores, predictions, run=run)
        for given in request.models
        for (name, run), scores, predictions in zip(
            named, of_each(given.scores), of_each(given.predictions), strict=True
        )
    ]


def _check_shared(role: str, part: Values, names: list[str], rows: Any) -> None:
    cells = part.on_host()
    first = cells[rows[0]]
    for name, own in zip(names[1:], rows[1:], strict=True):
        taken = cells[own]
        differs = (taken != first) & ((taken == taken) | (first == first))
        if differs.any():
            raise InputError(
                f'{role} column "{part.name}" differs between "{names[0]}" and "{name}" for one id',
                "check `id`",
                int(own[np.nonzero(differs)[0][0]]),
            )

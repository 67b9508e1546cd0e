"""Turns a table with a row for each model and id into one with a column for each model."""

import itertools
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

_OWN_ROLES = ("model", "training_run", "id", "sample")  # The models need not agree in these.


@contextmanager
def paired_models(request: Request, options: ReadOptions) -> Iterator[None]:
    """Checks the ids, and makes the models. Inside the `with`, errors name the table's own rows."""
    _check_lengths(request)
    model, run, ids, group = (
        request.roles[role].values for role in ("model", "training_run", "id", "group")
    )
    _check_samples([*model, *run], request.roles["sample"].values)
    if not model and not run:
        if ids:
            request.items = [*group, *ids]
            _refuse_repeats(_numbered(request.items), request.items)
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
    is_union = request.traits.ranks_items and bool(ids)
    keys = _numbered([*group, *ids])
    if is_union or not group or keys.max() > _numbered(group).max():
        request.items = [*group, *ids]
        _refuse_repeats(owners * (keys.max() + 1) + keys, [*model, *run, *group, *ids])
    # The rows of a group pair in order if the ids say no more than the group does.
    are_samples = request.has_values and not request.items and not options.partial
    are_samples = are_samples and bool(request.roles["group"]) and not request.roles["count"]
    are_samples = are_samples and not request.roles["formula"]
    if is_union:
        keys = _with_interchangeable_items(request, owners, keys, names)
    elif not request.items:
        keys = _numbered([Values(keys), Values(_places(owners * (keys.max() + 1) + keys))])
    rows = np.full((len(names), keys.max() + 1), -1)
    rows[owners, keys] = np.arange(len(keys))
    firsts = np.unique(keys, return_index=True)[1]
    units = _numbered(group)[firsts] if group and (is_union or are_samples) else keys[firsts]
    # A query that a model lacks scores 0, unless just the shared ones are asked for.
    if not is_union or options.unmatched == "drop":
        is_shared = _shared(rows, units, firsts, names, [] if is_union else ids, options)
        _note_dropped_slices(request, ~is_shared[keys], options)
        rows, firsts = rows[:, is_shared], firsts[is_shared]
    # An item or a sample that a model lacks takes all but its output from the first that has it.
    is_own, rows = rows >= 0, np.where(rows >= 0, rows, firsts)
    of_formulas, request.roles["formula"].values = request.roles["formula"].values, []
    request.set_models(_split(request, named, names, rows, options))
    for each, own in zip(request.models, itertools.cycle(rows)):
        each.columns = [part.take(own) for part in of_formulas]
    for each, own in zip(request.models if not is_own.all() else [], itertools.cycle(is_own)):
        each.samples = Values(own) if are_samples else None
        each.scores.values = [
            replace(part, array=np.where(own, part.on_host(), -np.inf))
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
        for at, own in enumerate(rows[:, error.row] if error.problem.startswith("formula") else []):
            owner = owner if all(np.isfinite(part.on_host()[own]) for part in of_formulas) else at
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


def _places(keys: Any) -> Any:
    """For each row, the number of earlier ones with its key."""
    order = np.argsort(keys, kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - np.searchsorted(keys[order], keys[order])
    return places


def _with_interchangeable_items(request: Request, owners: Any, keys: Any, names: list[str]) -> Any:
    """A query's items without a grade are alike, so the models share rows for those.

    A row for every item that some model retrieved would take memory quadratic in the models.
    """
    if not request.roles["group"] or request.label.width != 1:
        return keys  # This is refused later, by name.
    (label,) = request.label.values
    grades, firsts = label.on_host(), np.unique(keys, return_index=True)[1][keys]
    if (differs := _differ(grades, grades[firsts])).any():
        row = int(differs.argmax())
        raise _disagreement("label", label, names[owners[firsts[row]]], names[owners[row]], row)
    queries, is_plain = _numbered(request.roles["group"].values), grades <= 0
    places = _places((owners * (queries.max() + 1) + queries) * 2 + is_plain)
    label = replace(label, array=np.where(is_plain, 0, grades))
    request.label.values = [label]
    return _numbered([Values(queries), Values(np.where(is_plain, -1 - places, keys))])


def _check_samples(owners: list[Values], sample: list[Values]) -> None:
    """A log's document must be scored under one filter and in one file, lest those be pooled."""
    if not sample:
        return
    documents = _numbered([*owners, *sample[:2]])
    firsts = np.unique(documents, return_index=True)[1][documents]
    for part in sample[2:]:
        if (differs := _differ(part.on_host(), part.on_host()[firsts])).any():
            row = int(differs.argmax())
            one, other = part.text_at(firsts[row]), part.text_at(row)
            raise InputError(
                f'a document of the task "{sample[0].text_at(row)}" was scored twice, under the '
                f'{part.name} "{one}" and under "{other}"',
                f"keep one with `where`, as in {part.name} != '{other}'",
            )


def _refuse_repeats(keys: Any, columns: list[Values]) -> None:
    repeats = np.flatnonzero(_places(keys))
    if repeats.size:
        names = quoted(part.name or "unnamed" for part in columns)
        problem = f"the key {names} is repeated in {counted(repeats.size, 'row')}"
        raise InputError(problem, "check `id`", int(repeats[0]))


def _shared(
    rows: Any, units: Any, firsts: Any, names: list[str], ids: list[Values], options: ReadOptions
) -> Any:
    """Flags the items whose unit, which is the item itself or its group, every model has."""
    has_unit = np.array([np.bincount(units, own >= 0) > 0 for own in rows])
    is_shared: Any = has_unit.all(axis=0)
    if not is_shared.all():
        item = int(np.argmin(is_shared[units]))
        row, lacking = int(firsts[item]), np.flatnonzero(~has_unit[:, units[item]])
        example = f", such as {quoted(part.text_at(row) for part in ids)}" if ids else ""
        problem = (
            f"the models' rows differ: {counted(int((~is_shared).sum()), 'id')} cannot be paired"
            f"{example}, which {quoted(names[each] for each in lacking)} did not have"
        )
        if options.unmatched != "drop" or not is_shared.any():
            raise InputError(problem, "to evaluate just the shared ids, pass `unmatched=drop`", row)
        options.warn("unmatched_ids", f"only the shared ids were evaluated, as {problem}")
    return is_shared[units]


def _note_dropped_slices(request: Request, is_dropped: Any, options: ReadOptions) -> None:
    for source in request.slices if is_dropped.any() else []:
        options.note_dropped([part.take(is_dropped) for part in source.values])


def _split(
    request: Request,
    named: list[tuple[str, str]],
    names: list[str],
    rows: Any,
    options: ReadOptions,
) -> list[Model]:
    """Makes each model from its own rows, and leaves the first one's in the other columns."""
    for source in [*request.roles.values(), *request.slices]:
        shared = []
        for part in source.values:
            error = _first_disagreement(source.role, part, names, rows)
            if error and part.name not in request.optional:
                raise error
            if error:
                options.warn("skipped_feature", f'"{part.name}" differs by model, and was skipped')
            else:
                shared.append(part.take(rows[0]))
        source.values = shared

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


def _differ(cells: Any, others: Any) -> Any:
    return (cells != others) & ((cells == cells) | (others == others))


def _first_disagreement(role: str, part: Values, names: list[str], rows: Any) -> InputError | None:
    cells = part.on_host()
    for name, own in zip(names, rows, strict=True) if role not in _OWN_ROLES else ():
        if (differs := _differ(cells[own], cells[rows[0]])).any():
            return _disagreement(role, part, names[0], name, int(own[np.nonzero(differs)[0][0]]))
    return None


def _disagreement(role: str, part: Values, one: str, other: str, row: int) -> InputError:
    problem = f'{role} column "{part.name}" differs between "{one}" and "{other}" for one id'
    return InputError(problem, "check `id`", row)

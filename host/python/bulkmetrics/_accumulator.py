"""`bulkmetrics.Accumulator`. Stored pickles name this module, so it cannot move."""

import functools
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

from bulkmetrics import _core
from bulkmetrics._columns.formulas import columns_of_formulas
from bulkmetrics._columns.request import FIRST_AXIS, texts_in
from bulkmetrics._errors import InputError, NoRowsError, quoted, suggestion
from bulkmetrics._io.load import load_columns
from bulkmetrics._options import AccumulatorOptions, Columns
from bulkmetrics._report import Report
from bulkmetrics._run.call import Call, names_by_role
from bulkmetrics._run.engine import read_device, track_scratch
from bulkmetrics._run.grids import request_of
from bulkmetrics._run.seen_items import Runs, hashes_of, with_added
from bulkmetrics._signatures import declarations, show_options

_FORMAT = 1
_SQL_OPTIONS = ("where", "compute", "slice_expr")
_COLUMNS = tuple(declarations(Columns))
# These options may differ between accumulators that are merged.
MAY_DIFFER = (*_COLUMNS, "device", "threads", "memory_limit", "progress", "labels_from")


def _are_names(given: Any) -> bool:
    if isinstance(given, Mapping):
        return all(map(_are_names, given.values()))
    if isinstance(given, list | tuple) or type(given).__name__ == "Index":
        return all(not isinstance(each, int) and _are_names(each) for each in given)
    return isinstance(given, str | int)


def _refuse_unused(arrays: Mapping[str, Any], arguments: Mapping[str, Any]) -> None:
    named = [*columns_of_formulas(arguments), *texts_in([arguments[role] for role in _COLUMNS])]
    for name in arrays.keys() - named:
        hint = suggestion(name, [*_COLUMNS, *named])
        raise TypeError(f"{name!r} is no column, and options go to Accumulator(); {hint}")


@dataclass
class _Learnt:
    """What earlier batches have shown. Pickles hold its fields under these names."""

    inferred: str | None = None  # The task, if it was guessed from the first batch.
    columns: dict[str, list[list[str]]] = field(default_factory=dict)
    images: int = 0  # Images are numbered on from batch to batch, as their own clusters.
    batches: int = 0
    models: list[str] = field(default_factory=list)
    score_axis: int | None = None
    items: Runs = field(default_factory=list)
    outcomes: frozenset[str] = frozenset()

    @property
    def numbers_units(self) -> bool:
        """Whether the clusters, or else the groups, are the numbers of the images."""
        return (self.columns.get("cluster") or self.columns.get("group")) == [[FIRST_AXIS]]


class Accumulator:
    """Gathers batches of predictions, and evaluates them as if they had come at once.

    It takes the arguments of `evaluate`: the options here, and the columns in `update`. Column
    names may be given here, for batches that are tables. `figures` is off unless asked for, so
    that only what the metrics need is kept. Accumulators can be pickled, and shared by threads.

    >>> accumulator = Accumulator(metrics="roc_auc")
    >>> accumulator.update(label=[0, 0], score=[0.1, 0.4])
    >>> accumulator.update(label=[1, 1], score=[0.35, 0.8])
    >>> accumulator.result().get("roc_auc").value
    0.75
    """

    @show_options()
    def __init__(self, **options: Unpack[AccumulatorOptions]) -> None:
        self._options: dict[str, Any] = {"figures": False} | {
            name: value for name, value in options.items() if value is not None
        }
        self._learnt = _Learnt()
        self._lock = threading.RLock()
        for name in self._options.keys() & _COLUMNS:
            if not _are_names(self._options[name]):
                raise TypeError(f"only names of columns go here; pass the {name} array to update()")
        if self._options.get("unmatched") == "drop":
            raise InputError("an accumulator cannot count unmatched ids", "leave out `unmatched`")
        call = self._call({})
        if call.function is not None:
            raise InputError("a function needs all rows at once", "write it as a formula")
        self._native = _core.Accumulator(call.options, *self._engine_arguments(call))
        track_scratch(self)

    @show_options()
    def update(self, data: Any = None, **columns: Unpack[Columns]) -> None:
        """Add a batch, on the host or on a GPU. One that is refused changes nothing.

        The columns that a formula or an option names are those of `data`, or further keywords.
        """
        given: dict[str, Any] = dict(columns)
        arrays = {name: given.pop(name) for name in columns.keys() - _COLUMNS}
        with self._lock:
            call = self._call(given, data)
            call.arguments["arrays"] = arrays
            if arrays:
                _refuse_unused(arrays, call.arguments)
            learnt = self._learnt
            inferred, items, call.score_axis = learnt.inferred, learnt.items, learnt.score_axis
            options = replace(
                call.read_options, partial=True, part=learnt.batches, first_entry=learnt.images
            )
            options = replace(options, follows_lists=learnt.images > 0)
            try:
                with (
                    request_of(call, data is not None, learnt.images) as request,
                    load_columns(call.data, request, options),
                ):
                    if request.is_empty:
                        return
                    if (task := call.stated_task(request)) is None:
                        task = inferred = inferred or call.infer_task(request)
                    items = with_added(items, hashes_of(request.items)) if request.items else items
                    places = {name: place for place, name in enumerate(learnt.models)}
                    request.models.sort(key=lambda model: places.get(model.name, len(places)))
                    self._native.update(call.native(request, task))
            except NoRowsError:
                learnt.batches += 1
                return
            except InputError as error:
                if inferred is None:
                    raise
                advice = f"the first batch was read as a {inferred} task, which `task` can change"
                advice = f"{error.advice}; {advice}" if error.advice else advice
                raise InputError(error.problem, advice, error.row) from None
            learnt.images += request.entries
            learnt.batches += 1
            learnt.outcomes |= call.outcomes
            learnt.items, learnt.score_axis = items, call.score_axis
            if learnt.columns or self.rows:
                learnt.inferred = inferred
                learnt.columns = learnt.columns or names_by_role(request)
                learnt.models = [model.name for model in request.models]

    def merge(self, other: "Accumulator") -> "Accumulator":
        """Add the rows of one with the same options, which stays as it is. Returns this one."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"cannot merge a {type(other).__name__} into an Accumulator")
        ours, theirs = self._canonical_options(), other._canonical_options()
        if differing := [name for name in ours if ours[name] != theirs[name]]:
            raise InputError(f"the accumulators differ in {quoted(differing)}")
        for learnt in (self._learnt, other._learnt):
            has_own_groups = learnt.columns.get("group") == [[FIRST_AXIS]]
            if has_own_groups and not learnt.numbers_units and self.rows and other.rows:
                raise InputError("an accumulator numbers its groups from 0", "pass `group`")
        first, second = sorted([self, other], key=id)
        with first._lock, second._lock:
            numbered = {each._learnt.numbers_units for each in (self, other) if each.rows}
            if len(numbered) > 1 and all(
                each._learnt.columns.keys() & {"cluster", "group"} for each in (self, other)
            ):
                raise InputError(
                    "one accumulator numbers its images itself, and the other was given their ids",
                    "pass `cluster` or `group` to both",
                )
            own, added = self._learnt, other._learnt
            items = functools.reduce(with_added, added.items, own.items)
            self._native.merge(other._native, own.images if any(numbered) else 0)
            self._learnt = _Learnt(
                own.inferred or added.inferred,
                own.columns or added.columns,
                own.images + added.images,
                own.batches + added.batches,
                own.models or added.models,
                own.score_axis or added.score_axis,
                items,
                own.outcomes | added.outcomes,
            )
        return self

    def result(self) -> Report:
        """The report on all rows so far. More batches may follow."""
        with self._lock:
            native = self._native.result(self._options.get("progress"))
            sql = {key: self._options[key] for key in _SQL_OPTIONS if key in self._options}
            call = self._call({})
            call.outcomes |= self._learnt.outcomes
            return call.report(native, sql | {"columns": self._learnt.columns})

    def reset(self) -> None:
        """Forget all batches and keep the options, as at the start of an epoch."""
        with self._lock:
            self._native.reset()
            self._learnt = _Learnt()

    @property
    def rows(self) -> int:
        """The number of rows so far, less dropped ones, and each taken `count` times."""
        with self._lock:
            return self._native.rows()

    @property
    def nbytes(self) -> int:
        """The size of what the accumulator keeps, in memory and on disk."""
        with self._lock:
            return self._native.bytes() + sum(int(run.nbytes) for run in self._learnt.items)

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {
                "format": _FORMAT,
                "options": {key: each for key, each in self._options.items() if key != "progress"},
                **vars(self._learnt),
                "saved": self._native.save(),
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] != _FORMAT:
            raise InputError(
                f"the accumulator was pickled in format {state['format']}, "
                f"and this release reads format {_FORMAT}",
                "upgrade bulkmetrics",
            )
        self._options = dict(state["options"])
        self._learnt = _Learnt(**{name: state[name] for name in vars(_Learnt()) if name in state})
        self._lock = threading.RLock()
        kind, gpu = read_device(str(self._options.get("device", "auto")))
        if kind.name == "cuda" and (gpu or 0) >= _core.gpu_count():
            del self._options["device"]  # It was pickled on another machine.
        call = self._call({})
        self._native = _core.Accumulator.load(state["saved"], *self._engine_arguments(call))
        track_scratch(self)

    def _release_memory(self) -> None:
        if self._lock.acquire(blocking=False):
            try:
                self._native.release_memory()
            finally:
                self._lock.release()

    def _canonical_options(self) -> dict[str, Any]:
        """The options that affect the report, in a form in which equal meanings compare equal."""
        call = self._call({})
        given = call.arguments | call.settings
        given.update(classes=call.classes, positive=call.positive)
        return {
            key: given[key] for key in declarations(AccumulatorOptions) if key not in MAY_DIFFER
        }

    def _call(self, columns: Mapping[str, Any], data: Any = None) -> Call:
        return Call(AccumulatorOptions, {**self._options, **columns}, data)

    @staticmethod
    def _engine_arguments(call: Call) -> tuple[_core.Device, int | None, int]:
        return *read_device(str(call.arguments["device"])), call.read_options.threads

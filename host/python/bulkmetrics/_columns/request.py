"""The column arguments of `evaluate`, brought into one shape whatever their spelling."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bulkmetrics import _core
from bulkmetrics._columns.arrays import values_of
from bulkmetrics._columns.formulas import columns_of_formulas, formulas_in, is_mean
from bulkmetrics._columns.tensors import is_tensor
from bulkmetrics._columns.values import Converted, Kind, Values, column_names, conversion_errors
from bulkmetrics._errors import InputError, NoColumnError, suggestion

_KINDS = {
    "label": Kind.LABEL,
    "weight": Kind.NUMBER,
    "count": Kind.NUMBER,
    "cluster": Kind.ID,
    "group": Kind.ID,
    "fold": Kind.SLICE,
    "repeat": Kind.SLICE,
    "time": Kind.FEATURE,
    "model": Kind.SLICE,
    "training_run": Kind.SLICE,
    "sample": Kind.KEY,  # Evaluation logs have these two, which no user names.
    "document": Kind.ID,
}
# These roles tell which rows belong together, and do not reach the engine.
KEY_ROLES = ("model", "training_run", "id", "sample", "document")
FIRST_AXIS = "the first axis"  # This names the column that numbers images, or rows of lists.


def is_array_file(name: Any) -> bool:
    is_path = isinstance(name, str | os.PathLike) and os.fspath(name).endswith(".npy")
    return is_path and os.path.isfile(os.path.expanduser(name))


def texts_in(given: Any) -> Iterator[str]:
    """The strings in an argument, however deep in dicts and lists."""
    if isinstance(given, str):
        yield given
    elif isinstance(given, Mapping | list | tuple):
        for each in given.values() if isinstance(given, Mapping) else given:
            yield from texts_in(each)


def is_long(arguments: Mapping[str, Any]) -> bool:
    """Whether the table has the rows of several models or training runs, one below the other."""
    return arguments["model"] is not None or arguments["training_run"] is not None


def is_keyed(arguments: Mapping[str, Any]) -> bool:
    """Whether `id` is a column of the data, which pairs models or names a query's items."""
    ranks_items = _core.TaskTraits(arguments["task"]).ranks_items
    return (ranks_items and arguments["labels_from"] is None) or is_long(arguments)


def load_array(path: str) -> Any:
    with conversion_errors(path, path):
        return np.lib.format.open_memmap(os.path.expanduser(path), "r")  # It never unpickles.


@contextmanager
def _blaming(argument: str) -> Iterator[None]:
    """An array has no name, so an error about it names its argument."""
    try:
        yield
    except InputError as error:
        advice = error.advice or f"check `{argument}`"
        raise type(error)(error.problem, advice, error.row, error.input) from error.__cause__


class _Name(str):
    """A text that names a column even where there is no table, and texts are otherwise data."""


@dataclass
class Source:
    """The columns in one role, such as the labels. Named ones get values when they are loaded."""

    role: str
    kind: Kind
    names: list[str] = field(default_factory=list)
    values: list[Values] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.names or self.values)

    @property
    def width(self) -> int:
        return sum(part.width for part in self.values)


@dataclass
class Model:
    name: str
    scores: Source = field(default_factory=lambda: Source("score", Kind.NUMBER))
    predictions: Source = field(default_factory=lambda: Source("prediction", Kind.LABEL))
    threshold: float | None = None
    run: str = ""  # Models that share a name are the training runs of one.
    samples: Values | None = None  # It is 0 where another model has a sample that this one lacks.
    columns: list[Values] = field(default_factory=list)  # In long format, those of its formulas.


class Request:
    """The columns of one table, by role.

    With `by_name`, strings are names of columns, and otherwise they are data. Unless it is
    `labelled`, a request may lack labels and models. The argument "arrays" may hold columns that
    are named like those of a table, but stand beside it.
    """

    def __init__(self, by_name: bool, arguments: Mapping[str, Any], labelled: bool = True) -> None:
        self._by_name = by_name
        arguments = defaultdict(lambda: None, arguments)
        self._arrays: Mapping[str, Any] = arguments["arrays"] or {}

        self.has_values = is_mean(arguments)
        self.averages_groups = any(each.has_groups for each in formulas_in(arguments["metrics"]))
        task = "mean" if self.has_values else arguments["task"]  # It may be open still.
        self.traits = _core.TaskTraits(task)
        self.is_long = is_long(arguments)
        self.declares_labels = any(arguments[n] is not None for n in ("ignore_label", "classes"))
        self.entries = 0  # It counts the images, or the rows of lists, once they are loaded.
        self.items: list[Values] = []  # These columns name the items, which must not repeat.
        self.optional: set[str] = set()  # These features were found by a pattern.
        for other in ("label", "score", "class_scores", "prediction") if self.has_values else ():
            if arguments[other] is not None:
                raise InputError("a mean takes values alone", f"leave out `{other}` or `value`")
        has_columns = arguments["value"] is not None or columns_of_formulas(arguments)
        if task is not None and not (self.traits.needs_labels or has_columns):
            raise NoColumnError(
                "there are no values", "pass `value`" + ", or `label`" * self.has_values
            )
        if labelled and arguments["label"] is None and not self.has_values:
            raise NoColumnError("there are no labels", "pass `label`, or `value` for a plain mean")
        if arguments["score"] is not None and arguments["class_scores"] is not None:
            raise InputError(
                "there are both binary and class scores", "pass `score` or `class_scores`"
            )
        self.has_class_scores = arguments["class_scores"] is not None
        self.roles = {
            role: self._source(role, kind, arguments[role]) for role, kind in _KINDS.items()
        }
        self.add("id", Kind.KEY, arguments["id"] if is_keyed(arguments) else None)
        self.add("formula", Kind.NUMBER, tuple(map(_Name, columns_of_formulas(arguments))) or None)
        if arguments["features"] is not None and column_names(arguments["features"]) is not None:
            self._add_features(arguments["features"], arguments["categorical"])
        self.label, self.weight = self.roles["label"], self.roles["weight"]
        self.slices = self._slices(arguments["slices"])
        self.models = self._models(arguments)
        if labelled and not self.models:
            raise NoColumnError("there is no model", "pass `score`, `class_scores` or `prediction`")
        self._threshold = arguments["threshold"]
        if not self.is_long:
            self.set_models(self.models)

    def set_models(self, models: list[Model]) -> None:
        """In long format, the models are known only once the rows are loaded."""
        self.models = models
        self._set_thresholds(self._threshold)

    def add(self, role: str, kind: Kind, given: Any) -> Source:
        self.roles[role] = self._source(role, kind, given)
        return self.roles[role]

    def sources(self) -> Iterator[Source]:
        yield from (*self.roles.values(), *self.slices)
        for model in self.models:
            yield from (model.scores, model.predictions)

    @property
    def leading(self) -> Source | None:
        """The labels or values, if the task lets a row hold a list of them."""
        if not (self.traits.has_one_class_per_row or self.traits.reduced_groups):
            return None
        source = self.models[0].predictions if self.has_values else self.label
        return source if len(source.names) == 1 else None

    @property
    def unit(self) -> Source:
        """The column that keeps the elements of a list, or the pixels of an image, together."""
        return self.roles["group" if self.traits.reduced_groups else "cluster"]

    @property
    def units(self) -> list[Source]:
        """The unit and, if a formula takes a mean over the lists or images, the group too."""
        needs_group = self.averages_groups and self.unit.role != "group"
        return [self.unit, *[self.roles["group"]] * needs_group]

    @property
    def is_empty(self) -> bool:
        """Whether the loaded columns have no rows."""
        return all(part.is_empty for source in self.sources() for part in source.values)

    def names(self, *roles: str) -> list[str]:
        """The names of the columns in these roles, or by default in all."""
        chosen = (each for each in self.sources() if not roles or each.role in roles)
        return [name for source in chosen for name in source.names]

    def require_names(self, other: str) -> None:
        """Refuses arrays, which cannot stand for a column of several tables or partitions."""
        for source in self.sources():
            if source.values:
                raise InputError(
                    f"with {other} data, the {source.role} column is given by name",
                    "put the arrays in two dicts or tables",
                )

    def _names(self, given: Any) -> list[str] | None:
        if isinstance(given, str | os.PathLike) or (self._by_name and isinstance(given, int)):
            return [str(given)]
        is_listing = isinstance(given, list | tuple) or type(given).__name__ == "Index"
        if not is_listing or len(given) == 0 or not self._is_name(given[0]):
            return None
        are_names = all(isinstance(name, str | os.PathLike) for name in given)
        return list(map(str, given)) if are_names else None

    def _is_name(self, entry: Any) -> bool:
        is_known = isinstance(entry, _Name) or (isinstance(entry, str) and entry in self._arrays)
        return self._by_name or is_known or is_array_file(entry)

    def _source(self, role: str, kind: Kind, given: Any, name: str | None = None) -> Source:
        if given is None:
            return Source(role, kind)
        names = self._names(given)
        if names is None:
            with _blaming(role):
                return Source(role, kind, values=values_of(given, kind, name))
        if all(each in self._arrays or is_array_file(each) for each in names):
            arrays = (
                self._arrays[each] if each in self._arrays else load_array(each) for each in names
            )
            parts = [
                values_of(array, kind, each) for array, each in zip(arrays, names, strict=True)
            ]
            return Source(role, kind, values=[part for each in parts for part in each])
        if not self._by_name and names[0].endswith(".npy"):
            raise InputError(f'there is no file "{names[0]}"')
        if not self._by_name:
            name = next(each for each in names if each not in self._arrays or each == names[-1])
            problem = f'{role} "{name}" is a column name, but there is no table'
            raise InputError(problem.replace("formula ", "in a formula, ", 1), "pass it as `data`")
        return Source(role, kind, names)

    def _add_features(self, arrays: Any, categorical: Any) -> None:
        keys = {str(key): key for key in column_names(arrays) or []}
        coded = [categorical] if isinstance(categorical, str) else categorical or []
        for name in set(coded) - keys.keys():
            raise InputError(f'there is no feature "{name}"; {suggestion(name, keys)}')
        numbers = self.add("feature", Kind.FEATURE, None)
        codes = self.add("categorical", Kind.SLICE, None)
        for name, key in keys.items():
            source = codes if name in coded else numbers
            source.values += values_of(arrays[key], source.kind, name)

    def _slices(self, given: Any) -> list[Source]:
        if given is None:
            return []
        if (names := column_names(given)) is not None:
            return [self._slice(given[name], str(name), True) for name in names]
        if not (isinstance(given, list | tuple) and all(map(self._is_column, given))):
            return [self._slice(given, "slice", False)]
        return [self._slice(each, f"slice {number}", False) for number, each in enumerate(given, 1)]

    def _slice(self, entry: Any, name: str, renames: bool) -> Source:
        """Reads one column or a cross of several. They keep their own names unless `renames`."""
        if self._names(entry) is not None:
            return self._source("slice", Kind.SLICE, entry)
        is_cross = isinstance(entry, tuple) and all(map(self._is_column, entry))
        crossed = entry if is_cross else [entry]
        if any(isinstance(column, str) for column in crossed):
            raise InputError(
                "a cross mixes column names and arrays", "give `slices` one or the other"
            )
        with _blaming("slices"):
            parts = [part for column in crossed for part in values_of(column, Kind.SLICE)]
        for index, part in enumerate(parts):
            own = name if len(parts) == 1 else f"{name}.{index + 1}"
            if not part.name or (renames and len(parts) == 1):
                parts[index] = replace(part, name=own)
        return Source("slice", Kind.SLICE, values=parts)

    def _is_column(self, entry: Any) -> bool:
        if isinstance(entry, str | bytes):
            return self._is_name(entry)
        return isinstance(entry, Converted) or hasattr(entry, "__len__") or is_tensor(entry)

    def _outputs(
        self, role: str, kind: Kind, given: Any, one_model: bool
    ) -> list[tuple[str, Source]]:
        """Each model's name and columns. Several names are several models unless `one_model`."""
        if given is None:
            return []
        if isinstance(given, Mapping):
            return [(str(name), self._source(role, kind, each)) for name, each in given.items()]
        if not one_model and (columns := column_names(given)) is not None:
            return [(str(key), self._source(role, kind, given[key], str(key))) for key in columns]
        names = self._names(given)
        if names is None or one_model:
            return [("", self._source(role, kind, given))]
        return [(name, self._source(role, kind, name)) for name in names]

    def _models(self, arguments: Mapping[str, Any]) -> list[Model]:
        if self.has_values:
            kind = Kind.NUMBER if arguments["positive"] is None else Kind.LABEL
            values = self._outputs("value", kind, arguments["value"], False)
            return [Model(name, predictions=source) for name, source in values] or [Model("")]
        wide = len(self.label.names) > 1 or self.label.width > 1
        given = arguments["class_scores" if self.has_class_scores else "score"]
        scores = self._outputs("score", Kind.NUMBER, given, wide or self.has_class_scores)
        predictions = self._outputs("prediction", Kind.LABEL, arguments["prediction"], wide)
        models = [Model(name, scores=source) for name, source in scores]
        by_name = {model.name: model for model in models}
        # One score and one unnamed prediction are the outputs of the same model.
        is_one = len(scores) == len(predictions) == 1
        is_one = is_one and not isinstance(arguments["prediction"], Mapping)
        for name, source in predictions:
            if (model := models[0] if is_one else by_name.get(name)) is None:
                models.append(Model(name, predictions=source))
            else:
                model.predictions = source
        return models

    def _set_thresholds(self, given: Any) -> None:
        scored = {model.name: None for model in self.models if model.scores}
        if given is not None and not scored:
            raise InputError("a threshold needs scores", "pass `score`, or leave out `threshold`")
        by_model = given if isinstance(given, Mapping) else dict.fromkeys(scored, given)
        for name, value in by_model.items():
            if str(name) not in scored:
                hint = suggestion(str(name), scored)
                raise InputError(f'there is a threshold for "{name}" but no such model; {hint}')
            if value is not None and not hasattr(value, "__float__"):
                raise InputError(f"the threshold {value!r} is not a number")
            for model in self.models:
                if model.name == str(name):
                    model.threshold = None if value is None else float(value)

"""Fits clones of scikit-learn estimators, and lays their predictions out as columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

try:
    from sklearn.base import clone, is_classifier
    from sklearn.model_selection import check_cv
    from sklearn.utils import _safe_indexing, get_tags, indexable
    from sklearn.utils.parallel import Parallel, delayed
except ImportError as error:
    raise ImportError("fitting estimators needs the extra bulkmetrics[sklearn]") from error

from bulkmetrics import _core
from bulkmetrics._api.evaluate import evaluate
from bulkmetrics._columns.request import Request, Source
from bulkmetrics._columns.values import Converted, Values, label_text
from bulkmetrics._errors import InputError
from bulkmetrics._options import NOT_WITH_ESTIMATOR


@dataclass(frozen=True)
class Trial:
    """One fit of an estimator: the rows that it trains on, and those that it then predicts."""

    train: Any
    test: Any
    fold: int = 1
    repeat: int = 1
    tag: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Target:
    task: str
    classes: Any = None
    positive: int = 1  # This is an index into the classes.

    @property
    def traits(self) -> _core.TaskTraits:
        return _core.TaskTraits(self.task)


class Trainer:
    """Fits estimators on splits of X and y. Columns among the `arguments` match the rows of y."""

    def __init__(
        self,
        estimators: Any,
        X: Any,
        y: Any,
        cv: Any,
        groups: Any,
        n_jobs: int | None,
        arguments: Mapping[str, Any],
    ) -> None:
        if not isinstance(estimators, Mapping):
            estimators = {type(estimators).__name__: estimators}
        self._estimators = estimators
        can_fit = estimators and all(hasattr(each, "fit") for each in estimators.values())
        if X is None or y is None or not can_fit:
            raise InputError("this takes an estimator, or a dict of them, with X and y")
        for name in NOT_WITH_ESTIMATOR:
            if arguments.get(name) is not None:
                raise InputError(f"{name} has no meaning with an estimator", f"leave out `{name}`")
        self._X, self._y, groups = indexable(X, y, groups)
        self._labels = np.asarray(y)
        if self._labels.ndim == 2 and self._labels.shape[1] == 1:
            self._labels = self._labels[:, 0]
        self.rows = np.arange(len(self._labels))
        self._n_jobs = n_jobs
        self.arguments = {**arguments}
        if self.arguments.get("cluster") is None:
            self.arguments["cluster"] = groups
        self._request = Request(False, {**self.arguments, "metrics": None}, labelled=False)
        for source in self._request.sources():
            if any(part.shape[0] != len(self.rows) for part in source.values):
                raise InputError(
                    f"the {source.role} column does not have a value for each row of y"
                )
        classifier = all(map(is_classifier, self._estimators.values()))
        self._target = self._target_of(classifier)
        self.splitter = check_cv(cv, y, classifier=classifier)
        splits = self.splitter.split(self._X, self._y, *([] if groups is None else [groups]))
        self.trials = list(self._numbered(splits))
        if not self.trials:
            raise InputError("the splitter gives no splits", "check `cv`")

    def _target_of(self, classifier: bool) -> _Target:
        if not classifier:
            if any(map(is_classifier, self._estimators.values())):
                raise InputError("some of the estimators are classifiers and some are not")
            return _Target("regression")
        if self._labels.ndim == 2:
            return _Target("multilabel")
        classes, positive = np.unique(self._labels), self.arguments.get("positive")
        if self.arguments.get("task") == "multiclass" or (len(classes) > 2 and positive is None):
            return _Target("multiclass", classes)
        # The engine says which class is positive, or refuses before anything is trained.
        options: dict[str, Any] = {"task": "binary", "resamples": 0, "device": "cpu"}
        named = evaluate(label=classes, prediction=classes, positive=positive, **options).classes[1]
        spelt = [label_text(each) for each in classes]
        if named not in spelt:
            raise InputError(f'y has no positive class "{named}"')
        return _Target("binary", classes, spelt.index(named))

    def _numbered(self, splits: Any) -> Iterator[Trial]:
        """Numbers the folds and repeats. A new repeat starts when a row is tested again."""
        tested_in = np.zeros(len(self.rows), dtype=int)
        fold, repeat = 0, 1
        for train, test in splits:
            train, test = self.rows[train], self.rows[test]
            if (tested_in[test] == repeat).any():
                fold, repeat = 0, repeat + 1
            tested_in[test], fold = repeat, fold + 1
            yield Trial(train, test, fold, repeat)

    def by_size(self, sizes: Sequence[float]) -> list[Trial]:
        maximum = min(len(trial.train) for trial in self.trials)
        numbers = {
            max(round(size * maximum), 1)
            if 0 < size <= 1 and isinstance(size, float | np.floating)
            else size
            for size in sizes
        }
        if not numbers or not all(size == int(size) and 1 <= size <= maximum for size in numbers):
            raise InputError(
                f"a training size is a share up to 1.0, or from 1 to {maximum} rows",
                "check `sizes`",
            )
        # Shuffle, because the first rows of a table are rarely a fair sample of it.
        random = np.random.default_rng(self.arguments.get("seed", 0))
        shuffled = [
            replace(trial, train=self._stratified(random.permutation(trial.train)))
            for trial in self.trials
        ]
        return [
            replace(trial, train=np.sort(trial.train[: int(size)]), tag=str(int(size)))
            for size in sorted(numbers)
            for trial in shuffled
        ]

    def _stratified(self, rows: Any) -> Any:
        """Reorders rows so that every prefix has the classes in proportion, one of each first."""
        if self._target.classes is None:
            return rows
        _, codes, sizes = np.unique(self._labels[rows], return_inverse=True, return_counts=True)
        progress = np.empty(len(rows))
        progress[np.argsort(codes, kind="stable")] = np.concatenate(
            [np.arange(size) / size for size in sizes]
        )
        return rows[np.argsort(progress, kind="stable")]

    def by_value(self, name: str, values: Sequence[Any]) -> list[Trial]:
        distinct: dict[str, Any] = {}
        for value in values:
            text = repr(value.item() if isinstance(value, np.generic) else value)
            first = distinct.setdefault(text, value)
            if first is not value and not np.array_equal(first, value):
                raise InputError(f"two of the values are both written {text}", "check `values`")
        tags = list(map(label_text, distinct.values()))
        # Keep 1 and 1.0 apart, since to an estimator they can mean one feature and all of them.
        tags = [
            tag if tags.count(tag) == 1 else text for tag, text in zip(tags, distinct, strict=True)
        ]
        return [
            replace(trial, tag=tag, parameters={name: value})
            for tag, value in zip(tags, distinct.values(), strict=True)
            for trial in self.trials
        ]

    def train_rows(self) -> float:
        """The mean number of distinct training rows, each taken `count` times."""
        given = self._request.roles["count"].values
        counts = given[0].on_host() if given else np.ones(len(self.rows))
        return float(np.mean([np.nansum(counts[np.unique(trial.train)]) for trial in self.trials]))

    def along(self, trials: list[Trial], option: str) -> dict[str, Any]:
        """The arguments for a curve, with training rows too, and the trials' tags as `option`."""
        both = [replace(trial, test=np.concatenate([trial.train, trial.test])) for trial in trials]
        columns = self.columns(both)
        if len(self.trials) > 1:
            columns |= self.folds(both)
        tags = list(dict.fromkeys(trial.tag for trial in trials))
        codes = self._each_row(both, [tags.index(trial.tag) for trial in trials])
        split = np.concatenate(
            [np.repeat([0, 1], [len(trial.train), len(trial.test)]) for trial in trials]
        )
        return columns | {
            option: Converted([Values(codes, "", tags)]),
            "split": Converted([Values(split, "", ["train", "validation"])]),
        }

    def folds(self, trials: list[Trial]) -> dict[str, Any]:
        folds, repeats = [trial.fold for trial in trials], [trial.repeat for trial in trials]
        columns = {"repeat": self._each_row(trials, repeats)} if max(repeats) > 1 else {}
        if max(folds) > 1 or not columns:
            columns["fold"] = self._each_row(trials, folds)
        return columns

    @staticmethod
    def _each_row(trials: list[Trial], values: list[int]) -> Any:
        return np.repeat(np.array(values, dtype=np.int32), [len(trial.test) for trial in trials])

    def columns(self, trials: list[Trial]) -> dict[str, Any]:
        """The arguments for evaluating every trial's test rows, one trial after another."""
        outputs = iter(
            Parallel(n_jobs=self._n_jobs)(
                delayed(_fit_and_predict)(clone(estimator), self._X, self._y, trial, self._target)
                for estimator in self._estimators.values()
                for trial in trials
            )
        )
        scores, predictions = {}, {}
        for name in self._estimators:
            own = [next(outputs) for _ in trials]
            predictions[name] = np.concatenate([predicted for _, predicted in own])
            if all(scored is not None for scored, _ in own):
                scores[name] = np.concatenate([scored for scored, _ in own])
        if self.arguments.get("threshold") is not None:
            predictions = {name: each for name, each in predictions.items() if name not in scores}
        task = self._target.traits
        by_model = {name: scores.get(name) for name in self._estimators} if scores else None
        return self.of_rows(np.concatenate([trial.test for trial in trials])) | {
            "score" if task.has_positive_class else "class_scores": by_model,
            "prediction": predictions or None,
            "classes": self._target.classes if task.has_class_numbers else None,
            "task": self._target.task,
        }

    def of_rows(self, rows: Any) -> dict[str, Any]:
        """The arguments, with the labels and the other columns taken at these rows."""

        def taken(source: Source) -> Converted:
            return Converted([replace(part, array=part.on_host()[rows]) for part in source.values])

        columns = {role: taken(source) for role, source in self._request.roles.items() if source}
        slices = {"slices": list(map(taken, self._request.slices))} if self._request.slices else {}
        return self.arguments | columns | slices | {"label": self._labels[rows]}


def _fit_and_predict(
    estimator: Any, X: Any, y: Any, trial: Trial, target: _Target
) -> tuple[Any, Any]:
    def inputs(rows: Any) -> Any:
        part = _safe_indexing(X, rows)
        pairwise = get_tags(estimator).input_tags.pairwise  # X is then a kernel matrix.
        return _safe_indexing(part, trial.train, axis=1) if pairwise else part

    estimator.set_params(**clone(dict(trial.parameters), safe=False))
    estimator.fit(inputs(trial.train), _safe_indexing(y, trial.train))
    test = inputs(trial.test)
    predictions = np.asarray(estimator.predict(test))
    if not target.traits.has_flag_per_class and predictions.shape[1:] == (1,):
        predictions = predictions[:, 0]
    return _scores(estimator, test, target) if target.traits.has_classes else None, predictions


def _is_one_vs_one(estimator: Any) -> bool:
    """Whether its margins are for pairs of classes. A search or a pipeline may hide that."""
    if hasattr(estimator, "steps"):
        return _is_one_vs_one(estimator[-1])
    for name in ("best_estimator_", "final_estimator_", "estimator_"):
        if hasattr(estimator, name):
            return _is_one_vs_one(getattr(estimator, name))
    return getattr(estimator, "decision_function_shape", None) == "ovo"


def _scores(estimator: Any, X: Any, target: _Target) -> Any:
    """Probabilities, else margins, with a column for every class; None if there are neither."""
    probabilities = hasattr(estimator, "predict_proba")
    if not probabilities and not hasattr(estimator, "decision_function"):
        return None
    scores = estimator.predict_proba(X) if probabilities else estimator.decision_function(X)
    if target.traits.has_flag_per_class and isinstance(scores, list):  # Each label has a matrix.
        pairs = zip(scores, estimator.classes_, strict=True)
        return np.column_stack([each @ (seen == 1) for each, seen in pairs])
    scores = np.asarray(scores)
    if target.traits.has_flag_per_class:
        return scores
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    one_vs_one = not probabilities and len(target.classes) > 2 and _is_one_vs_one(estimator)
    if one_vs_one or scores.shape[1] != len(estimator.classes_):
        return None
    # A class that training did not see can never be predicted.
    every = np.full((len(scores), len(target.classes)), 0 if probabilities else -np.inf)
    every = every.astype(np.result_type(scores, np.float32))
    every[:, np.searchsorted(target.classes, estimator.classes_)] = scores
    return every[:, target.positive] if target.traits.has_positive_class else every

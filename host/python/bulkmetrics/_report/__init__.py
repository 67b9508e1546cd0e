"""The report that every public function returns. Pickles name this module, so `Report` stays."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from bulkmetrics import _core
from bulkmetrics._columns.values import label_text
from bulkmetrics._errors import InputError, metric_suggestion, suggestion
from bulkmetrics._records import Comparison, Fields, GateOutcome, Result
from bulkmetrics._render.names import name_of_mean, with_class_names, with_users_names
from bulkmetrics._render.selection import gains_in_parts
from bulkmetrics._report import document, flat

if TYPE_CHECKING:
    import pandas
    import pyarrow
    from matplotlib.figure import Figure

_Record = dict[str, Any]
_Slice = Mapping[str, Any] | None
_Section = Literal[
    "results", "comparisons", "folds", "estimates_632", "leaderboard", "found_slices", "gaps"
]
_BY_SLICE = ("results", "comparisons", "confusion", "curves", "bands", "reliability")
_HOW_TO_GET = {
    "comparisons": "pass several models",
    "leaderboard": "evaluate from 2 to 1,000 models",
    "gaps": "pass gaps=True and slices",
    "folds": "pass fold",
    "estimates_632": "cross-validate with OutOfBagBootstrap",
    "confusion": "ask for a confusion metric of a binary or multiclass task",
    "curves": "pass curves=True",
    "bands": "pass bands=True",
    "reliability": "pass curves=True and probabilities",
    "gains": "pass binary scores, and figures=True or a metric such as lift@10%",
}


def _slice_key(values: _Slice) -> frozenset[tuple[str, str | None]]:
    if not isinstance(values, Mapping | None):
        raise TypeError('slice is a dict of columns and values, such as {"country": "DE"}')
    return frozenset(
        (column, None if value is None or value != value else label_text(value))
        for column, value in (values or {}).items()
    )


class Report:
    """The results of an evaluation. `print` shows a summary, and `get` finds one number.

    Lookups default to the first model, the whole data and the macro average. They raise `KeyError`
    for what the report does not hold.
    """

    def __init__(
        self,
        native: _core.Report,
        settings: dict[str, Any],
        warnings: Sequence[dict[str, str]] = (),
    ) -> None:
        """Reports come from `evaluate`, `Report.from_dict` and `Report.load`."""
        self._native = native
        self._settings = settings
        self._gates: list[_Record] = []
        self._is_amended = False
        for warning in reversed(warnings):
            native.warn_first(warning["code"], warning["message"])
        self._inputs = list(map(os.path.abspath, document.inputs_of(settings)))
        self._check_gates()

    def _check_gates(self) -> None:
        if conditions := self._settings.get("require"):
            self._gates[:] = [dict(self.check(each)) for each in conditions]

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Report":
        """The report that gave this `to_dict()`, in this or any earlier release."""
        report = cls.__new__(cls)
        report.__dict__["_data"], report._native = document.from_jsonable(stored)
        report._settings, report._gates = report._data["settings"], report._data["gates"]
        report._is_amended = True
        report._inputs = list(document.inputs_of(report._settings))
        return report

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Report":
        """Read a report that was saved as JSON."""
        try:
            return cls.from_dict(json.loads(Path(path).read_bytes()))
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{path} is not JSON: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return Report.from_dict, (self.to_dict(),)

    @cached_property
    def _data(self) -> dict[str, Any]:
        # This is made on first use, since with very many slices it takes longer than evaluating.
        return self._head() | self._native.document([])

    def _head(self) -> dict[str, Any]:
        head = {"schema": _core.schema, "version": _core.version}
        return head | {"gates": self._gates, "settings": self._settings}

    def _amend(self) -> dict[str, Any]:
        """The document, for the caller to change. The engine's report then no longer has it all."""
        self._is_amended = True
        return self._data

    def _overview(self) -> dict[str, Any]:
        """What the verdict and the warnings need. It is quick to make, however many the slices."""
        if self._is_amended:
            return self._shown()
        return with_users_names(self._head() | self._native.document(_BY_SLICE))

    @property
    def task(self) -> str:
        return str(self._data["task"])

    @property
    def backend(self) -> str:
        """Which back end ran: "cpu" or "cuda"."""
        return str(self._data["backend"])

    @property
    def classes(self) -> list[str]:
        """The class labels; for a binary task, the negative and then the positive one."""
        return list(self._data["classes"])

    @property
    def results(self) -> list[Result]:
        return [Result._of(record) for record in self._data["results"]]

    @property
    def comparisons(self) -> list[Comparison]:
        return [Comparison._of(record) for record in self._data["comparisons"]]

    @property
    def folds(self) -> list[dict[str, Any]]:
        """Each metric's `mean`, `std` and `count` over the folds in which it is defined."""
        return list(self._data["folds"])

    @property
    def estimates_632(self) -> list[dict[str, Any]]:
        """Each metric's `point632` and `point632_plus`, and the three values they are made of."""
        return list(self._data["estimates_632"])

    @property
    def findings(self) -> list[dict[str, Any]]:
        """Conclusions in words. Each has a `code`, `message`, `model`, `slice` and `feature`."""
        return list(self._data["findings"])

    def finding(self, code: str, *, model: str | None = None) -> dict[str, Any] | None:
        """The first finding with this code, or None."""
        found = (each for each in self.findings if each["code"] == code)
        return next((each for each in found if model in (None, each["model"])), None)

    @property
    def weakest_slices(self) -> list[dict[str, Any]]:
        """For each model, the slices that do worst against the rest, each with `p_adjusted`."""
        return list(self._data["weakest_slices"])

    @property
    def found_slices(self) -> list[Fields]:
        """What `find_slices` found, worst first. `where` selects a slice's rows."""
        return list(map(Fields, self._data["found_slices"]))

    @property
    def gaps(self) -> list[Fields]:
        """The records of `gap`, for every metric, model and slicing."""
        return list(map(Fields, self._data["gaps"]))

    @property
    def gates(self) -> list[GateOutcome]:
        """The outcome of each condition in `require`, as `check` gives it."""
        return list(map(GateOutcome, self._gates))

    def check(self, condition: str, *, min_rows: int | None = None) -> GateOutcome:
        """Whether a condition such as "roc_auc.low>0.8" holds. The report stays as it is.

        The outcome is true or false, and has `condition`, `passed` and `failures`. `exempt` lists
        the slices with fewer rows than `min_rows`, which by default is the evaluation's.
        """
        if not isinstance(condition, str):
            raise InputError("a requirement is a text", "write it like roc_auc.low>=0.8")
        names = self._settings.get("class_names", {})
        mean = name_of_mean(self._overview()) if "value" in self._settings["columns"] else ""
        return GateOutcome(self._native.check(condition, min_rows, names, mean))

    @property
    def warnings(self) -> list[dict[str, str]]:
        """Each has a `code` and a `message`."""
        return list(self._overview()["warnings"])

    def get(
        self,
        metric: str,
        *,
        model: str | None = None,
        slice: _Slice = None,
        class_: Any = None,
        average: str | None = None,
        fold: Any = None,
        feature: str | None = None,
    ) -> Result:
        """One result, with `.value`, `.low`, `.high` and `.std_error`."""
        quantity = {"model": model, "class_": class_, "average": average}
        wanted = {"metric": metric, "fold": fold, "feature": feature} | quantity
        return Result._of(self._find("results", slice, **wanted))

    def across_folds(
        self,
        metric: str,
        *,
        model: str | None = None,
        class_: Any = None,
        average: str | None = None,
    ) -> dict[str, Any]:
        """One record of `folds`."""
        return dict(
            self._find("folds", None, metric=metric, model=model, class_=class_, average=average)
        )

    def comparison(
        self,
        metric: str,
        *,
        model: str | None = None,
        slice: _Slice = None,
        class_: Any = None,
        average: str | None = None,
        baseline: str | None = None,
    ) -> Comparison:
        """`model` less `baseline`, in either order, or in drift the change from the reference."""
        find = partial(
            self._find, "comparisons", slice, metric=metric, class_=class_, average=average
        )
        try:
            return Comparison._of(find(model=model, baseline=baseline))
        except KeyError:
            if baseline is not None:
                with suppress(KeyError):
                    other = Comparison._of(find(model=baseline, baseline=model))
                    get = partial(self.get, metric, slice=slice, class_=class_, average=average)
                    return other._reversed(get(model=other.baseline), get(model=other.model))
            raise

    def gap(
        self,
        metric: str,
        by: str | Sequence[str] | None = None,
        *,
        model: str | None = None,
        class_: Any = None,
        average: str | None = None,
    ) -> Fields:
        """How far apart the slices of a column or a cross are; by default those of the first.

        `value` is the largest value minus the smallest, and `ratio` the smallest over the largest.
        They have the limits `low`, `high`, `ratio_low` and `ratio_high`. `lowest` and `highest`
        are those two slices.
        """
        if by is not None:
            columns = sorted((by if isinstance(by, str) else ",".join(by)).split(","))
            known = (each["by"] for each in self._data["gaps"])
            by = next((each for each in known if sorted(each.split(",")) == columns), str(by))
        wanted = {"by": by, "metric": metric, "model": model, "class_": class_, "average": average}
        return Fields(self._find("gaps", None, **wanted))

    def leaderboard(self, metric: str | None = None) -> list[Fields]:
        """The models by one metric, the first by default, with the best first.

        Each has a `value` and a `rank`. `rank_low` and `rank_high` bound the rank that it could
        truly hold, and these ranges hold for all models together.
        """
        first = self._find("leaderboard", None, metric=metric)
        return [
            Fields(each) for each in self._data["leaderboard"] if each["metric"] == first["metric"]
        ]

    def confusion_matrix(
        self, *, model: str | None = None, slice: _Slice = None
    ) -> NDArray[np.float64]:
        """True classes down and predicted ones across, in the order of `classes`."""
        return np.array(self._find("confusion", slice, model=model)["matrix"])

    def curve(
        self, *, model: str | None = None, slice: _Slice = None, class_: Any = None
    ) -> dict[str, Any]:
        """Arrays `threshold`, `tp`, `fp`, `fpr`, `tpr` and `precision`, by falling threshold.

        The curve of `best_threshold` also has `cost`.
        """
        return dict(self._find("curves", slice, model=model, class_=class_))

    def band(
        self,
        curve: Literal["roc", "pr"] = "roc",
        *,
        model: str | None = None,
        slice: _Slice = None,
        class_: Any = None,
    ) -> dict[str, Any]:
        """Arrays `grid`, `value`, `low` and `high`. The limits hold for each point by itself."""
        return dict(self._find("bands", slice, curve=curve, model=model, class_=class_))

    def reliability(self, *, model: str | None = None, slice: _Slice = None) -> dict[str, Any]:
        """Arrays `predicted`, `observed`, its `low` and `high`, and `weight`, for each bin."""
        return dict(self._find("reliability", slice, model=model))

    def gains(self, parts: int = 10, *, model: str | None = None) -> list[Fields]:
        """The decile table, from the highest scores down. `parts` must divide 100.

        `rows` and `positives` are those of each part. `recall` and `lift` are those of the top
        `share` of all rows, and have limits such as `lift_low` and `lift_high`.
        """
        if not isinstance(parts, int | np.integer) or parts < 1 or 100 % parts:
            raise InputError(f"{parts!r} parts do not divide 100 percentiles", "try 4, 5, 10 or 20")
        return list(map(Fields, gains_in_parts(self._find("gains", None, model=model), parts)))

    @cached_property
    def _by_slice(self) -> dict[str, dict[Any, list[_Record]]]:
        return {}

    def _find(self, section: str, slice: _Slice, **wanted: Any) -> _Record:
        if not self._data[section]:
            raise KeyError(f"the report has no {section}; {_HOW_TO_GET[section]}")
        if section not in self._by_slice:
            index = defaultdict(list)
            for record in self._data[section]:
                index[frozenset(record.get("slice", {}).items())].append(record)
            self._by_slice[section] = index
        records = self._by_slice[section].get(_slice_key(slice))
        if not records:
            raise KeyError(f"the report has no {section} for the slice {dict(slice or {})}")
        for argument, value in wanted.items():
            field = argument.rstrip("_")
            if value is None and field not in ("class", "fold", "feature"):
                continue
            text = None if value is None else label_text(value)
            known = dict.fromkeys(record.get(field) for record in records)
            if field == "metric" and text not in known:
                text = "mean" if text == name_of_mean(self._data) else _core.main_name(str(text))
            if field == "class" and text not in known:
                names = self._data["settings"].get("class_names", {})
                text = next((label for label in names if names[label] == text), text)
            if text not in known:
                suggest = metric_suggestion if field == "metric" else suggestion
                hint = suggest(text or "", filter(None, known)) if any(known) else "it has none"
                raise KeyError(
                    f'no {field} "{text}" here; {hint}' if text else f"say which {argument}; {hint}"
                )
            records = [record for record in records if record.get(field) == text]
        return records[0]

    def to_dict(self) -> dict[str, Any]:
        """The report as its JSON, where an undefined number is None."""
        return dict(document.jsonable(self._with_verdict(self._data)))

    def _with_verdict(self, fields: dict[str, Any]) -> dict[str, Any]:
        from bulkmetrics._render.verdict import as_json

        verdict = fields.get("verdict") or as_json(
            self._overview()
        )  # A stored one keeps its words.
        return {"schema": None, "verdict": None} | fields | {"verdict": verdict}

    def _shown(self) -> dict[str, Any]:
        """The report for a reader, with the user's own names for the classes and for a mean."""
        return with_users_names(self._data)

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str:
        """The JSON text, also written to `path` if given."""
        if self._is_amended:
            return self._saved(document.json_text(self._with_verdict(self._data)) + "\n", path)
        head = document.json_text(self._with_verdict(self._head()))
        return self._saved(self._native.json(head), path)

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """The results as CSV, also written to `path` if given."""
        return self._saved(self._native.csv(document.csv_cell), path)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One self-contained page with figures, also written to `path` if given."""
        from bulkmetrics._render.html import page

        return self._saved(page(self._shown()), path)

    def to_markdown(self, path: str | os.PathLike[str] | None = None) -> str:
        """The verdict and the tables for a pull request, also written to `path` if given."""
        from bulkmetrics._render.markdown import report_markdown

        return self._saved(report_markdown(self._shown()), path)

    def to_arrow(self, section: _Section = "results") -> "pyarrow.Table":
        """A section as a table, where `slice` is JSON text."""
        import pyarrow as pa

        columns = document.columns_of(self._data["analysis"], section)
        records = self._data[section]
        cells = {name: [document.cell(record, name) for record in records] for name in columns}
        return pa.table(cells, pa.schema(columns.items()))

    def to_pandas(self, section: _Section = "results") -> "pandas.DataFrame":
        """`to_arrow` as a DataFrame, with one more column for each slice column.

        If that has the name of another column, such as "model", it is called "slice.model".
        """
        table = self.to_arrow(section)
        keys = [record.get("slice", {}) for record in self._data[section]]
        for name in dict.fromkeys(name for key in keys for name in key):
            header = f"slice.{name}" if name in table.column_names else name
            table = table.append_column(header, [[key.get(name) for key in keys]])
        return table.to_pandas()

    def to_flat(self, intervals: bool = False) -> dict[str, float]:
        """The values by names that MLflow, TensorBoard and W&B accept.

        A name is the metric and then, after slashes, whatever sets the value apart:
        `roc_auc`, `f1/class_cat`, `roc_auc/new/country_DE`, `roc_auc/new/minus_old`. With
        `intervals`, the limits follow as `roc_auc/low` and `roc_auc/high`.
        """
        return flat.flattened(with_class_names(self._data), intervals)

    def plot(self) -> "Figure":
        """A matplotlib figure with a panel for each thing in the report that can be drawn."""
        from bulkmetrics._render.plots import figure

        return figure(self._shown())

    def _saved(self, text: str, path: str | os.PathLike[str] | None) -> str:
        if path is not None:
            document.refuse_to_replace(path, self._inputs)
            document.replace_file(path, text)
        return text

    def __repr__(self) -> str:
        from bulkmetrics._render.terminal import other_warnings, report_text

        shown = self._shown()
        return "\n".join([report_text(shown), *other_warnings(shown)])

    def _repr_html_(self) -> str:
        from bulkmetrics._render.html import fragment

        return fragment(self._shown())

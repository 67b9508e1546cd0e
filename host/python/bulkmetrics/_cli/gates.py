"""`--require`: conditions on a report that decide the exit status."""

import operator
import re
from dataclasses import dataclass

from bulkmetrics import _core
from bulkmetrics._errors import InputError, metric_suggestion, suggestion
from bulkmetrics._render.cells import quantity_name, slice_name
from bulkmetrics._render.selection import DISTANCES, Document, Record, having, primary

_GATE = re.compile(
    r"\s*(?P<difference>diff\s*[.:]\s*)?(?P<metric>[a-z][a-z0-9_]*(?:@[0-9.e-]*[0-9]|\.[0-9]+)?)\s*"
    r"(?:\.(?P<early_field>[a-z_]+)(?=\[))?(?:\[(?P<scope>.*)\])?(?:\.(?P<field>[a-z_]+))?\s*"
    r"(?P<sign>[<>]=?|==)\s*(?P<bound>[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?)\s*",
    re.IGNORECASE,
)
_SIGNS = {
    ">=": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "<": operator.lt,
    "==": operator.eq,
}
_SELECTORS = ("model", "baseline", "class", "average", "fold", "feature")
_RESULT_FIELDS = ["value", "low", "high", "std_error", "unweighted", "rows", "noise", "reference"]
_COMPARISON_FIELDS = ["value", "low", "high", "std_error", "p_value", "p_adjusted"]
_FOLD_FIELDS = ["mean", "std"]
_NEEDS = {"comparisons": "two models, or labels in drift", "folds": "folds"}
_UNAVERAGED = (*DISTANCES, "label_rate")
_FORM = "write `require` like roc_auc.low>=0.8, f1[country=*]>=0.5 or diff.roc_auc.low>0"


@dataclass(frozen=True)
class Gate:
    text: str
    section: str
    metric: str
    scope: dict[str, str]
    field: str
    sign: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> "Gate":
        match = _GATE.fullmatch(text)
        # A comma starts a new part only before another name=, so values may hold commas.
        scoped = re.split(r",(?=[^,=]+=)", match["scope"]) if match and match["scope"] else []
        parts = [part.partition("=") for part in scoped]
        if match is None or not all(sign for _, sign, _ in parts):
            raise InputError(f'cannot read the requirement "{text}"', _FORM)
        fields = _COMPARISON_FIELDS if match["difference"] else _RESULT_FIELDS + _FOLD_FIELDS
        field = (match["field"] or match["early_field"] or "value").lower()
        if field not in fields:
            raise InputError(
                f'there is no field "{field}" in "{text}"; {suggestion(field, fields)}'
            )
        section = "folds" if field in _FOLD_FIELDS else "results"
        if match["difference"]:
            section = "comparisons"
        scope = {name.strip(): value.strip().strip("\"'") for name, _, value in parts}
        metric, sign, bound = _core.main_name(match["metric"]), match["sign"], float(match["bound"])
        return cls(text.strip(), section, metric, scope, field, sign, bound)

    def failures(self, document: Document) -> list[str]:
        """A line for each number that misses the bound or is undefined."""
        lines = []
        records = self._records(document)
        if self.field in ("p_value", "p_adjusted"):  # Those too small to test take no part.
            records = [each for each in records if each[self.field] is not None] or records
        for record in records:
            value = record.get(self.field)
            if value is None or not _SIGNS[self.sign](value, self.bound):
                owner = record.get("feature") or record["model"] or "the data"
                if document["settings"].get("compare") and "baseline" in record:
                    owner += f" minus {record['baseline']}"
                where = f"{quantity_name(record)} of {owner} on {slice_name(record)}"
                shown = "undefined" if value is None else value
                lines.append(f"failed {self.text}: {self.field} is {shown} for {where}")
        return lines

    @property
    def slice_columns(self) -> tuple[str, ...]:
        return tuple(name for name in self.scope if name not in _SELECTORS)

    def _records(self, document: Document) -> list[Record]:
        if not document[self.section]:
            raise InputError(f'"{self.text}" needs {_NEEDS[self.section]}')
        # If a slice column is called "model" or the like, the gate means that column.
        sliced = {
            name
            for role in ("slice", "window", "parameter")
            for names in document["settings"]["columns"].get(role, [])
            for name in names
        }
        columns = {name for name in self.scope if name in sliced or name not in _SELECTORS}
        matching = having(document[self.section], metric=self.metric)
        records: list[Record] = [{"slice": {}, **record} for record in matching]
        if not records:
            hint = metric_suggestion(
                self.metric, (record["metric"] for record in document[self.section])
            )
            raise InputError(f'"{self.text}" finds no metric "{self.metric}"; {hint}')
        point = records[0]["slice"]
        if document["analysis"].endswith("_curve") and point.keys() != columns:
            raise InputError(
                f'"{self.text}" names no point of the curve',
                f"write `require` with {self.metric}[{next(iter(point))}=*,split=validation]",
            )
        by_fold = "fold" in self.scope.keys() - columns
        records = [
            record
            for record in records
            if record["slice"].keys() == columns and (record.get("fold") is not None) == by_fold
        ]
        for name, wanted in self.scope.items():
            values = [
                (record["slice"][name] or "") if name in columns else record.get(name)
                for record in records
            ]
            records = [
                record
                for record, value in zip(records, values, strict=True)
                if value is not None and wanted in ("*", value)
            ]
            if not records:
                hint = suggestion(wanted, filter(None, values)) if any(values) else "it has none"
                raise InputError(f'"{self.text}" finds no {name} "{wanted}"; {hint}')
        if not (self.scope.keys() - columns) & {"class", "average"}:
            # Distances and label rates have no average, so each class counts.
            each_class = [record for record in records if record["class"] is not None]
            records = primary(records) + (each_class if self.metric in _UNAVERAGED else [])
        if not records:
            raise InputError(
                f'"{self.text}" finds nothing in the report', "check `slices` and `average`"
            )
        return records

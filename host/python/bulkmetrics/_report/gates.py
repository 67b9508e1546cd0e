"""Gates: conditions on a report that decide whether a model may ship."""

import operator
import re
from dataclasses import dataclass
from typing import Any

from bulkmetrics import _core
from bulkmetrics._errors import InputError, counted, metric_suggestion, suggestion
from bulkmetrics._render.cells import quantity_name, slice_name
from bulkmetrics._render.selection import DISTANCES, Document, Record, having, primary, slice_key

_GATE = re.compile(
    r"\s*(?:(?P<kind>diff|gap)\s*[.:]\s*)?"
    r"(?P<metric>[a-z][a-z0-9_]*(?:@[0-9.e-]*[0-9]|\.[0-9]+)?)\s*"
    r"(?:\.(?P<early_field>[a-z_]+)(?=\[))?(?:\[(?P<scope>.*)\])?(?:\.(?P<field>[a-z_]+))?\s*"
    r"(?P<sign>[<>]=?|==)\s*(?P<bound>[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?)\s*",
    re.IGNORECASE,
)
FOUND_SLICES = "found_slices"  # A gate can count them as if they were a metric.
_SIGNS = {
    ">=": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "<": operator.lt,
    "==": operator.eq,
}
_SELECTORS = ("model", "baseline", "class", "average", "fold", "feature")
_SECTIONS = {"": "results", "diff": "comparisons", "gap": "gaps"}
_FOLD_FIELDS = ["mean", "std"]
_LIMITS = ["value", "low", "high"]
_FIELDS = {
    "results": [*_LIMITS, "std_error", "unweighted", "rows", "noise", "reference", *_FOLD_FIELDS],
    "comparisons": [*_LIMITS, "std_error", "p_value", "p_adjusted"],
    "gaps": [*_LIMITS, "ratio", "ratio_low", "ratio_high"],
}
_NEEDS = {
    "comparisons": "two models, or labels in drift",
    "folds": "folds",
    "gaps": "an evaluation with gaps",
}
_UNAVERAGED = (*DISTANCES, "label_rate")
_FORM = "write `require` like roc_auc.low>=0.8, f1[country=*]>=0.5 or diff.roc_auc.low>0"


def conditions_of(given: Any) -> list[str]:
    listed = [] if given is None else [given] if isinstance(given, str) else given
    if not isinstance(listed, list | tuple) or not all(isinstance(each, str) for each in listed):
        raise InputError("a requirement is a text", _FORM)
    return list(listed)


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
        if (match := _GATE.fullmatch(text)) is None:
            raise InputError(f'cannot read the requirement "{text}"', _FORM)
        section = _SECTIONS[(match["kind"] or "").lower()]
        # A comma starts a new part only before another name=, so values may hold commas.
        separator = "," if section == "gaps" else r",(?=[^,=]+=)"
        scoped = re.split(separator, match["scope"]) if match["scope"] else []
        parts = [part.partition("=") for part in scoped]
        if section != "gaps" and not all(sign for _, sign, _ in parts):
            raise InputError(f'cannot read the requirement "{text}"', _FORM)
        scope = {
            name.strip(): value.strip().strip("\"'") if sign else "*" for name, sign, value in parts
        }
        field = (match["field"] or match["early_field"] or "value").lower()
        if field not in _FIELDS[section]:
            hint = suggestion(field, _FIELDS[section])
            raise InputError(f'there is no field "{field}" in "{text}"; {hint}')
        metric, sign, bound = _core.main_name(match["metric"]), match["sign"], float(match["bound"])
        section = "folds" if field in _FOLD_FIELDS else section
        gate = cls(text.strip(), section, metric, scope, field, sign, bound)
        if section == "gaps" and any(scope[name] != "*" for name in gate.slice_columns):
            raise InputError(
                f'a gap spans all values of a column, but "{text}" names one',
                "write `require` like gap.recall[sex].high<0.1",
            )
        return gate

    def outcome(self, document: Document, min_rows: int | None) -> dict[str, Any]:
        """The gate's record. It fails for each number that misses the bound or is undefined."""
        if self.metric == FOUND_SLICES:
            return self._outcome_of(self._failures_of_search(document), [])
        records = self._records(document)
        small = {
            slice_key(each): each["slice"]
            for each in (document["results"] if min_rows else [])
            if each["slice"] and each["rows"] < min_rows
        }
        if self.section == "gaps":
            spanned = {frozenset(record["slice"]) for record in records}
            exempt = [each for each in small.values() if frozenset(each) in spanned]
        else:
            exempt = [small[key] for key in dict.fromkeys(map(slice_key, records)) if key in small]
            records = [record for record in records if slice_key(record) not in small]
        if self.field in ("p_value", "p_adjusted"):  # Those too small to test take no part.
            records = [each for each in records if each[self.field] is not None] or records
        failures = [
            self._failure(document, record)
            for record in records
            if (value := record.get(self.field)) is None or not _SIGNS[self.sign](value, self.bound)
        ]
        if not records and "*" in self.scope.values():
            failures = ["every slice is too small to judge"]
        return self._outcome_of(failures, exempt)

    def _outcome_of(self, failures: list[str], exempt: list[Record]) -> dict[str, Any]:
        return {
            "condition": self.text,
            "passed": not failures,
            "failures": failures,
            "exempt": exempt,
        }

    def _failures_of_search(self, document: Document) -> list[str]:
        if "depth" not in document["settings"]:
            raise InputError(f'"{self.text}" needs a search for slices')
        found = len(document[FOUND_SLICES])
        return (
            []
            if _SIGNS[self.sign](found, self.bound)
            else [f"found {counted(found, 'weak slice')}"]
        )

    def _failure(self, document: Document, record: Record) -> str:
        owner = record.get("feature") or record["model"] or "the data"
        if document["settings"].get("compare") and "baseline" in record:
            owner += f" minus {record['baseline']}"
        subject = f"{quantity_name(record)} of {owner}"
        if self.section == "gaps":
            subject = f"the gap in {subject} by {record['by']}"
        else:
            subject += f" on {slice_name(record)}"
        value = record.get(self.field)
        shown = "undefined" if value is None else f"{value:.6g}"
        if value is not None and _SIGNS[self.sign](float(shown), self.bound):
            shown = str(value)  # Rounding would hide why it fails.
        return f"{self.field} is {shown} for {subject}"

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
        records: list[Record] = [{"slice": _span_of(record), **record} for record in matching]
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
            if (record["slice"].keys() == columns or (self.section == "gaps" and not columns))
            and (record.get("fold") is not None) == by_fold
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


def _span_of(record: Record) -> dict[str, str]:
    """The slices that a record without one is about: for a gap, all those of its columns."""
    columns = record.get("highest") or (record["by"].split(",") if "by" in record else [])
    return dict.fromkeys(columns, "*")

"""`--require`: conditions on a report that decide the exit status."""

import operator
import re
from dataclasses import dataclass
from typing import Any

from bulkmetrics._errors import InputError, suggestion
from bulkmetrics._summary import Document, Record, leading, quantity_name, slice_name

_GATE = re.compile(
    r"\s*(?P<difference>diff\s*[.:]\s*)?(?P<metric>[a-z][a-z0-9_]*(?:@[0-9.e-]*[0-9]|\.[0-9]+)?)\s*"
    r"(?:\[(?P<scope>.*)\])?(?:\.(?P<field>[a-z_]+))?\s*(?P<sign>[<>]=?)\s*(?P<bound>[-+]?[0-9.]+(?:e[-+]?[0-9]+)?)\s*"
)
_SIGNS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_FIELDS = ["value", "low", "high", "std_error"]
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
        parts = (
            [part.partition("=") for part in re.split(r",(?=[^,=]+=)", match["scope"])]
            if match and match["scope"]
            else []
        )
        if (
            match is None
            or not all(sign for _, sign, _ in parts)
            or match["bound"].count(".") > 1
            or match["bound"].strip("+-") == "."
        ):
            raise InputError(f'cannot read the requirement "{text}"', _FORM)
        fields = _FIELDS + (
            ["p_value", "p_adjusted"] if match["difference"] else ["unweighted", "rows"]
        )
        field = match["field"] or "value"
        if field not in fields:
            raise InputError(
                f'there is no field "{field}" in "{text}"; {suggestion(field, fields)}'
            )
        section = "comparisons" if match["difference"] else "results"
        scope = {name.strip(): value.strip() for name, _, value in parts}
        return cls(
            text.strip(),
            section,
            match["metric"],
            scope,
            field,
            match["sign"],
            float(match["bound"]),
        )

    def failures(self, document: Document) -> list[str]:
        """A line for each number that misses the bound or is undefined."""
        lines = []
        for record in self._records(document):
            value = record[self.field]
            if value is None or not _SIGNS[self.sign](value, self.bound):
                where = f"{quantity_name(record)} of {record['model']} on {slice_name(record)}"
                shown = "undefined" if value is None else value
                lines.append(f"failed {self.text}: {self.field} is {shown} for {where}")
        return lines

    def _records(self, document: Document) -> list[Record]:
        # A slice column's name wins over a field of that name.
        columns = {
            name for names in document["settings"]["columns"].get("slice", []) for name in names
        }
        fields = {
            name: value
            for name, value in self.scope.items()
            if name in ("model", "class", "average") and name not in columns
        }
        in_slice = {name: value for name, value in self.scope.items() if name not in fields}
        records = [
            record
            for record in document[self.section]
            if record["metric"] == self.metric
            and record["slice"].keys() == in_slice.keys()
            and all(
                _matches(value, record["slice"][name] or "") for name, value in in_slice.items()
            )
            and all(_matches(value, record[name]) for name, value in fields.items())
        ]
        records = records if fields.keys() & {"class", "average"} else leading(records)
        if not records:
            raise InputError(
                f'the report has no {self.section} that "{self.text}" refers to',
                "check its model and class; a difference needs two models, and a slice `slices`",
            )
        return records


def _matches(wanted: str, value: Any) -> bool:
    return value is not None and wanted in ("*", value)

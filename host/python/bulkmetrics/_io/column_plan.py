"""Decides where each column comes from: the data, the labels' table, or an SQL expression."""

from pathlib import Path
from typing import Any

from bulkmetrics._columns.request import Request, Source
from bulkmetrics._columns.values import Kind
from bulkmetrics._errors import InputError
from bulkmetrics._io.comparisons import Mention
from bulkmetrics._io.dataset import Dataset
from bulkmetrics._io.joins import Join
from bulkmetrics._io.options import ReadOptions, Trait, key_names
from bulkmetrics._io.reader import name_key, no_such_column
from bulkmetrics._io.selection import Selection

_SLICING = ("slice", "window")  # In these roles, a computed slice hides a column of its name.
# A column's place is a part of the batch and an index there. The parts are the predictions' table,
# the labels' table and the computed columns.
_Place = tuple[int, int]
_EXPRESSIONS = 2


class ColumnPlan:
    """It asks each table for the columns that the request, the SQL and the join need."""

    def __init__(self, data: Any, request: Request, options: ReadOptions, scratch: Path) -> None:
        self._request, self._options = request, options
        if options.id and options.labels_from is None:
            raise InputError("id has no table to match rows to", "pass `labels_from` or `model`")
        self.selection = Selection(options) if options.has_sql else None
        self._computed = [*options.compute, *options.slice_expr]
        mentions = self.selection.mentions if self.selection else []
        wanted = {*request.names(), *key_names(options.id), *map(".".join, mentions)}
        self.tables = [
            Dataset(each, wanted - {*self._computed}, options, scratch)
            for each in (data, options.labels_from)
            if each is not None
        ]
        # A computed slice is reported by itself, unless another use is named for it.
        used = {
            self._computed_name(each, name) for each in request.sources() for name in each.names
        }
        request.slices += [
            Source("slice", Kind.SLICE, [name]) for name in options.slice_expr if name not in used
        ]
        self.sources = [source for source in request.sources() if source.names]
        self.beside = [source for source in request.sources() if source.values]
        self.uses = [(source, name) for source in self.sources for name in source.names]
        self.places = [self._place_of(*use) for use in self.uses]
        self.mentioned = self._take_mentions(self.selection) if self.selection else {}
        self.join = Join(self.tables, request, options) if self.tables[1:] else None

    @property
    def title(self) -> str:
        return " and ".join(table.title for table in self.tables)

    def _spelling(self, name: str) -> str | None:
        return next(filter(None, (table.find(name) for table in self.tables)), None)

    def _computed_name(self, source: Source, name: str) -> str | None:
        if not self._computed:
            return None
        return self._options.computed_name(
            name, source.role in _SLICING or not self._spelling(name)
        )

    def _place_of(self, source: Source, name: str) -> _Place:
        if computed := self._computed_name(source, name):
            return _EXPRESSIONS, self._computed.index(computed)
        if source.role == "label":
            return self._take(self.tables[-1:], name, source.kind)
        return self._take(self.tables[:: -1 if source.role == "weight" else 1], name, source.kind)

    def _take_mentions(self, selection: Selection) -> dict[Mention, _Place]:
        """If both tables have a column, labels and weights come from the second."""
        labelled = set(map(name_key, self._request.names("label", "weight")))
        quoted = [each.mentions for each in selection.comparisons if each.matches_quoted_decimal]
        places = {}
        for mention, name in selection.columns(self._spelling).items():
            tables = self.tables[:: -1 if name_key(name) in labelled else 1]
            places[mention] = part, _ = self._take(tables, name, None)
            traits = self.tables[part].traits[name, None].traits
            if any(mention in each for each in quoted):
                traits.add(Trait.QUOTED)
            if any(own == name and source.kind is Kind.NUMBER for source, own in self.uses):
                traits.add(Trait.USED_AS_NUMBERS)
        return places

    def _take(self, tables: list[Dataset], name: str, kind: Kind | None) -> _Place:
        for table in tables:
            if table.find(name) is not None:
                return self.tables.index(table), table.take(name, kind)
        raise self.lacks(name, tables)

    def lacks(self, name: str, tables: list[Dataset] | None = None) -> InputError:
        tables = tables or self.tables
        names = [field.name for table in tables for field in table.fields]
        return no_such_column(name, names, " or ".join(table.title for table in tables))

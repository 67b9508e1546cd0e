"""What DuckDB can tell without loading rows: a file's columns, and the ids that tables share."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bulkmetrics._columns.values import Kind
from bulkmetrics._errors import InputError
from bulkmetrics._io.files import RelationOpener
from bulkmetrics._io.paths import is_pipe
from bulkmetrics._io.sql import connect, interruptibly, translate_errors
from bulkmetrics._io.tables import ReadOptions, no_such_column, paths_of
from bulkmetrics._io.typed_relation import TypedRelation, id_text


def _refuse_pipes(tables: Sequence[Any]) -> None:
    if any(is_pipe(path) for table in tables for path in paths_of(table) or []):
        raise InputError("this input is read twice, so it cannot be a pipe", "save it to a file")


def read_header(data: Any, known: set[str], options: ReadOptions) -> dict[str, bool]:
    """The columns of some files, and whether each holds lists or records.

    The `known` names tell a CSV file's header from a title above it.
    """
    _refuse_pipes([data])
    with connect(options.threads) as (connection, scratch), translate_errors(lambda: "the input"):
        opener = RelationOpener(connection, scratch, options.encoding, known)
        relation = opener.open(data)
    return {
        name: relation.types.get(name, "").endswith("]")
        or relation.types.get(name, "").startswith(("STRUCT", "MAP"))
        for name in relation.names or relation.types
    }


@dataclass(frozen=True)
class SharedIds:
    tables: tuple[str, ...]  # It holds two titles, or none if this counts across all tables.
    ids: int
    out_of: int  # This counts the distinct ids of the later table, or of all.
    examples: list[str]


def shared_ids(tables: Sequence[Any], column: str, options: ReadOptions) -> list[SharedIds]:
    """Counts the ids that are in more than one of the tables, and then those in each pair."""
    _refuse_pipes(tables[:1])
    with connect(options.threads) as (connection, scratch), translate_errors(lambda: "the input"):
        opener = RelationOpener(connection, scratch, options.encoding, {column})
        titles, parts = [], []
        for number, table in enumerate(tables):
            typed = TypedRelation(connection, opener, table, f"t{number}_")
            paths = paths_of(table)
            titles.append(", ".join(paths) if paths else f"table {number + 1}")
            if (found := typed.find(column)) is None:
                raise no_such_column(
                    column, typed.relation.names or typed.relation.types, titles[-1]
                )
            alias = typed.take(found, Kind.ID)
            typed.choose_types(options)
            parts.append(f"SELECT {id_text(alias)} AS id, {number} AS home FROM {typed.sql()}")
        flags = ", ".join(f"bool_or(home = {number}) AS t{number}" for number in range(len(tables)))
        together = " UNION ALL ".join(parts)
        homes = f"SELECT id, {flags} FROM ({together}) WHERE id IS NOT NULL GROUP BY id"
        several = " + ".join(f"t{number}::INT" for number in range(len(tables))) + " > 1"
        questions: list[tuple[tuple[str, ...], str, str]] = [((), several, "true")]
        questions += [
            ((titles[a], titles[b]), f"t{a} AND t{b}", f"t{b}")
            for a, b in itertools.combinations(range(len(tables)), 2)
        ]
        fields = ", ".join(
            f"(count(*) FILTER ({shared}), count(*) FILTER ({base}), min(id, 3) FILTER ({shared}))"
            for _, shared, base in questions
        )
        (answers,) = interruptibly(
            connection, connection.sql(f"SELECT {fields} FROM ({homes})").fetchall
        )
    return [
        SharedIds(pair, ids, out_of, examples or [])
        for (pair, _, _), (ids, out_of, examples) in zip(questions, answers, strict=True)
    ]

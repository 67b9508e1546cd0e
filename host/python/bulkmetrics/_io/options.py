"""The options that say how rows are read."""

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bulkmetrics._columns.request import Request
from bulkmetrics._columns.values import Kind, Values
from bulkmetrics._errors import InputError
from bulkmetrics._io.reader import name_key


class Trait(enum.Enum):
    """Something that was seen in a column of text. Together these decide its type."""

    WORDS = enum.auto()  # Some value is no number.
    NAMES = enum.auto()  # Some word is neither true nor false.
    NOT_TIMES = enum.auto()
    NOT_DURATIONS = enum.auto()
    NOT_FLAG_ARRAYS = enum.auto()
    QUANTITIES = enum.auto()  # Some number is neither 0 nor 1.
    FRACTIONS = enum.auto()
    CODES = enum.auto()
    POINTS = enum.auto()
    COMMAS = enum.auto()
    SURE_MARK = enum.auto()  # Some mark cannot be a thousands separator.
    USED_AS_NUMBERS = enum.auto()  # The column is also a score, a weight or the like.
    QUOTED = enum.auto()  # SQL matches the column with a quoted decimal, such as '3.10'.


@dataclass(frozen=True)
class Seen:
    traits: set[Trait] = field(default_factory=set)
    fractions: set[str] = field(default_factory=set)  # These are spelt as they were written.

    def __or__(self, other: "Seen") -> "Seen":
        return Seen(self.traits | other.traits, self.fractions | other.fractions)


BatchSink = Callable[[Request], None]  # It takes each batch of rows that do not fit in memory.
Use = tuple[str, Kind | None]  # A column and what it is used as, where None means in SQL.
Traits = dict[Use, Seen]
LABELS: Use = ("", Kind.LABEL)  # Labels and predictions share their traits, so that they agree.


@dataclass(frozen=True)
class ReadOptions:
    where: str | None
    compute: Mapping[str, str]
    slice_expr: Mapping[str, str]
    labels_from: Any
    id: str | list[str] | None
    unmatched: str
    columns: list[str]
    encoding: str
    decimal: str | None
    task: str | None  # It is set only if the arguments say it.
    threads: int
    seed: int
    declared_labels: list[str]  # These are labels even if they look like numbers or missing.
    classifies: bool  # The arguments say that the labels are classes.
    memory_limit: int | None = None
    is_long: bool = False  # Each id has a row for each model.
    partial: bool = False  # The table is one batch or partition of the data.
    part: int = 0  # The batches or partitions are numbered, so that their random numbers differ.
    first_entry: int = 0  # If rows hold lists, they are numbered from here on.
    follows_lists: bool = False  # The rows of an earlier batch held lists.
    traits: Traits | None = None  # A partition types its text by those of all, so that they agree.
    input: int = 0  # It is 1 for the second table of a call, such as the test data.
    warnings: list[dict[str, str]] = field(default_factory=list)  # Reading adds to these.
    # Reading adds the keys of slices that lost rows before the engine saw them.
    vanished: list[list[tuple[str, str | None]]] = field(default_factory=list)

    def __post_init__(self) -> None:
        for option in ("where", "encoding"):
            if not isinstance(getattr(self, option), str | None):
                raise InputError(f"{option} is not one string", f"check `{option}`")
        for option in ("compute", "slice_expr"):
            if not isinstance(getattr(self, option), Mapping):
                raise InputError(f"{option} is not a dict of names and SQL expressions")
        for name in self.compute.keys() & self.slice_expr.keys():
            raise InputError(f'"{name}" is computed twice', "check `compute` and `slice_expr`")
        for option, choices in (("decimal", (".", ",")), ("unmatched", ("error", "drop"))):
            if (value := getattr(self, option)) not in (None, *choices):
                takes = " or ".join(f'"{choice}"' for choice in choices)
                raise InputError(f'there is no {option} "{value}"', f"`{option}` takes {takes}")

    @property
    def has_sql(self) -> bool:
        return bool(self.where or self.compute or self.slice_expr)

    @property
    def selects_rows(self) -> bool:
        return bool(self.has_sql or self.labels_from is not None or self.id)

    def computed_name(self, name: str, may_be_slice: bool) -> str | None:
        """The computed column that a name stands for, whatever its letter case."""
        names = [*self.compute, *(self.slice_expr if may_be_slice else ())]
        alike = (each for each in self.compute if name_key(each) == name_key(name))
        return name if name in names else next(alike, None)

    def note_dropped(self, crossed: list[Values]) -> None:
        """Takes the values that the columns of a slicing have in rows that are dropped."""
        codes = [np.unique(part.on_host(), return_inverse=True)[1] for part in crossed]
        for row in np.unique(np.transpose(codes), axis=0, return_index=True)[1]:
            self.vanished.append([(part.name, part.text_at(row)) for part in crossed])

    def warn(self, code: str, message: str) -> None:
        self.warnings.append({"code": code, "message": message})


def key_names(id: Any) -> list[str]:
    names = id if isinstance(id, list | tuple) else [] if id is None else [id]
    if not all(isinstance(name, str) for name in names):
        raise InputError("id is not the name of a column, or a list of names", "check `id`")
    return list(names)

"""What the readers of tables and of every kind of file have in common."""

import lzma
import re
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

from bulkmetrics._errors import InputError, StorageError, quoted, suggestion

Task = Callable[[], list[Any]]  # It gives the Arrow columns of one batch, on any thread.
_FULL_DISK = re.compile("No space left|quota exceeded|File too large")
_READ_ERRORS = (OSError, EOFError, ValueError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


class Field(NamedTuple):
    name: str  # That of a field within a record has dots, as in "metrics.acc".
    path: tuple[Any, ...]  # This is the reader's own key for the column, then those within it.
    is_nested: bool = False  # It holds lists or records.
    is_number: bool = False  # It is used as numbers, so plain ones need not be read as text.


def name_key(name: object) -> str:
    """The same for column names that differ only in letter case or spaces."""
    return " ".join(str(name).split()).casefold()


@contextmanager
def reading(title: str) -> Iterator[None]:
    """Turns a library's failure to read into an error that names the file."""
    import pyarrow as pa

    try:
        yield
    except (InputError, StorageError, MemoryError):
        raise
    except (*_READ_ERRORS, pa.ArrowException) as error:
        if full := _FULL_DISK.search(str(error)):
            raise StorageError(
                f"cannot keep rows in a temporary file in {tempfile.gettempdir()}: {full[0]}; "
                "set TMPDIR to a folder with room"
            ) from None
        raise InputError(f"cannot read {title}: {str(error)[:300]}") from None


def no_such_column(name: str, names: Iterable[str], table: str) -> InputError:
    return InputError(f'there is no column "{name}" in {table}; {suggestion(name, names)}')


def with_inner_fields(field: Field, kind: Any) -> Iterator[Field]:
    """The field and, if its Arrow type is a record, all those within it."""
    import pyarrow as pa

    yield field._replace(is_nested=pa.types.is_nested(kind))
    for inner in kind if pa.types.is_struct(kind) else ():
        within = Field(f"{field.name}.{inner.name}", (*field.path, inner.name))
        yield from with_inner_fields(within, inner.type)


def inner_columns(columns: Mapping[Any, Any], fields: Sequence[Field]) -> list[Any]:
    """Each field's Arrow column, given the outermost ones. Each record is taken apart once."""
    found = {(key,): column for key, column in columns.items()}

    def at(path: tuple[Any, ...]) -> Any:
        if path not in found:
            record = at(path[:-1])
            pairs = zip(record.type, record.flatten(), strict=True)
            found.update({(*path[:-1], inner.name): column for inner, column in pairs})
        return found[path]

    return [at(field.path) for field in fields]


class Reader:
    is_untyped = False  # Its text may stand for any type.
    is_sparse = False  # A column that it lacks is missing in all of its rows.
    reads_numbers = False  # It makes use of `Field.is_number`.
    has_semicolons = False  # Semicolons between fields suggest that the decimal mark is a comma.
    ends_in_total = False  # It is set once all rows were read, if the last one sums the others.

    def __init__(self, title: str, fields: Iterable[Field]) -> None:
        self.title = title
        self.fields = list(fields)

    def read(self, fields: list[Field]) -> Iterator[Task]:
        raise NotImplementedError

    def find(self, name: str) -> Field | None:
        """The column of that name or, failing that, the one that differs only in case or spaces."""
        alike = self._by_key.get(name_key(name), [])
        exact = [each for each in alike if each.name == name]
        matches = [each for each in exact if len(each.path) == 1] or exact or alike
        if len(matches) > 1:
            names = quoted(each.name for each in matches)
            raise InputError(f'"{name}" could be any of the columns {names} in {self.title}')
        return matches[0] if matches else None

    def require(self, name: str) -> Field:
        if (field := self.find(name)) is None:
            raise no_such_column(name, (each.name for each in self.fields), self.title)
        return field

    @cached_property
    def _by_key(self) -> dict[str, list[Field]]:
        index = defaultdict(list)
        for field in self.fields:
            index[name_key(field.name)].append(field)
        return index

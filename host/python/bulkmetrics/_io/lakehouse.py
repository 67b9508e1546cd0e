"""Tables of Delta, Iceberg and Hudi, whose logs say which of their Parquet files still count."""

import os
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any

from bulkmetrics._errors import InputError


def _names_in(folder: str, system: Any) -> list[str]:
    """A folder that is absent or closed to us has none. Without a `system`, it is a local one."""
    try:
        if system is None:
            return os.listdir(folder)
        from pyarrow.fs import FileSelector

        listed = system.get_file_info(FileSelector(folder, allow_not_found=True))
        return [each.base_name for each in listed]
    except (OSError, ValueError):
        return []


def is_delta_table(folder: str, system: Any = None) -> bool:
    return bool(_names_in(f"{folder.rstrip('/')}/_delta_log", system))


def refuse_parts_of_tables(paths: Iterable[str], system: Any) -> None:
    """Files that were overwritten or deleted stay in a table's folder, and look like the others."""
    folders = {os.path.dirname(path) for path in paths if path.endswith(".parquet")}
    folders = folders if system else {os.path.realpath(folder) for folder in folders}
    above = {str(each) for folder in folders for each in PurePosixPath(folder, "file").parents}
    # Each look at a remote folder is a request, so the many partitions there are passed over.
    above = {each for each in above if system is None or "=" not in os.path.basename(each)}
    for folder in sorted(above - {"."}):
        if is_delta_table(folder, system):
            kind, advice = "Delta", "pass that folder, and choose rows with `where`"
        elif any(".metadata.json" in name for name in _names_in(f"{folder}/metadata", system)):
            kind, advice = "Iceberg", "load it with pyiceberg, and pass the table or a scan of it"
        elif _names_in(f"{folder}/.hoodie", system):
            kind, advice = "Hudi", "read it with Hudi's own reader, and pass the Arrow table"
        else:
            continue
        raise InputError(
            f'the {kind} table "{folder}" may hold files that were deleted from it, '
            "so they are not read as plain Parquet",
            advice,
        )


def delta_rows(table: Any) -> Any:
    """A `DeltaTable`'s rows as an Arrow dataset. A path or a URL gives its last version."""
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise InputError("reading a Delta table needs the extra bulkmetrics[delta]") from None
    try:
        return (DeltaTable(table) if isinstance(table, str) else table).to_pyarrow_dataset()
    except DeltaError as error:
        raise InputError(f"cannot read the Delta table: {str(error)[:300]}") from None

"""Quotes SQL for DuckDB, runs its queries, and translates its errors."""

import re
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import pyarrow as pa

from bulkmetrics._errors import InputError, StorageError

_Result = TypeVar("_Result")
_MIN_MEMORY = 512 << 20  # The buffers of DuckDB's readers need this much.
_DUCKDB_ADVICE = re.compile(r"\n\s*(?:Possible |LINE \d|It is possible|Candidate functions|Try )")
_FULL_DISK = re.compile("No space left|quota exceeded|File too large|max_temp_directory_size")


@contextmanager
def connect(
    threads: int, memory_limit: int | None = None
) -> Iterator[tuple[duckdb.DuckDBPyConnection, Path]]:
    """Opens a connection, with a temporary folder that lasts as long."""
    with tempfile.TemporaryDirectory(prefix="bulkmetrics-") as scratch:
        config: dict[str, Any] = {"temp_directory": scratch, "autoinstall_known_extensions": False}
        if threads:
            config["threads"] = threads
        if memory_limit is not None:
            config["memory_limit"] = f"{max(memory_limit // 2, _MIN_MEMORY)}B"
        with duckdb.connect(config=config) as connection:
            connection.execute(
                "SET enable_progress_bar = false; SET TimeZone = 'UTC'; "
                "SET arrow_large_buffer_size = true; SET streaming_buffer_size = '32MB'"
            )
            yield connection, Path(scratch)


@contextmanager
def translate_errors(subject: Callable[[], str]) -> Iterator[None]:
    """Translates the errors of reading. `subject` gives the name of what was being read."""
    try:
        yield
    except StorageError:
        raise
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        if full := _FULL_DISK.search(str(error)):
            raise StorageError(
                f"cannot keep rows in a temporary file in {tempfile.gettempdir()}: {full[0]}; "
                "set TMPDIR to a folder with room"
            ) from None
        if isinstance(error, MemoryError | duckdb.OutOfMemoryException):
            raise MemoryError(str(error)) from None
        raise input_error(error, subject()) from None
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # This is how DuckDB passes on Ctrl-C.
            raise KeyboardInterrupt from None
        raise


def interruptibly(connection: duckdb.DuckDBPyConnection, query: Callable[[], _Result]) -> _Result:
    """Runs a long query on another thread, since DuckDB can miss Ctrl-C on the main one."""
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(query)
        try:
            while not running.done():
                wait([running], 0.1)
        finally:
            while not running.done():
                connection.interrupt()
                wait([running], 0.05)
        return running.result()


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literals(texts: list[str]) -> str:
    return "[" + ", ".join(map(literal, texts)) + "]"


def input_error(error: Exception, subject: str) -> InputError:
    """Keeps DuckDB's account of the fault, and drops its advice about options that users lack."""
    text = str(error)
    if path := re.search(r"^\s*file = (.+)$", text, re.MULTILINE):
        subject = path[1]
    account = re.sub(r"^[A-Za-z ]+ Error: ", "", _DUCKDB_ADVICE.split(text)[0])
    lines = [line.strip()[:200] for line in account.splitlines()[:4] if line]
    problem = f"cannot read {subject}: {'; '.join(lines)}"
    if "encod" in text.partition("file = ")[0].lower():
        return InputError(problem, "`encoding` takes utf-8, utf-16 or latin-1")
    if "state machine" in text:
        return InputError(
            f"cannot read {subject}: it mixes line endings, or has a stray quotation mark"
        )
    return InputError(problem)

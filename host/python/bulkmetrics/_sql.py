"""Quoting for DuckDB, running its queries, and its errors in this package's terms."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import duckdb

from bulkmetrics._errors import InputError

_Result = TypeVar("_Result")


def interruptibly(connection: duckdb.DuckDBPyConnection, query: Callable[[], _Result]) -> _Result:
    """Runs a long query beside this thread, since DuckDB can miss Ctrl-C on the caller's own."""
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
    """DuckDB's account of the fault, less its advice about options that users here cannot set."""
    text = str(error)
    if path := re.search(r"^\s*file = (.+)$", text, re.MULTILINE):
        subject = path[1]
    account = re.split(r"\n\s*(?:Possible |LINE \d|It is possible|Candidate functions|Try )", text)[
        0
    ]
    account = re.sub(r"^[A-Za-z ]+ Error: ", "", account)
    problem = f"cannot read {subject}: " + "; ".join(
        line.strip()[:200] for line in account.splitlines()[:4] if line
    )
    if "encod" in text.partition("file = ")[0].lower():
        return InputError(problem, "`encoding` takes utf-8, utf-16 or latin-1")
    if "state machine" in text:
        return InputError(
            f"cannot read {subject}: it mixes line endings, or has a stray quotation mark"
        )
    return InputError(problem)

"""Writes a report, its warnings and its failed gates as the command line's options say."""

import os
import signal
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TextIO

from bulkmetrics._errors import InputError

if TYPE_CHECKING:
    from bulkmetrics._report import Report

_FORMATS = ("text", "markdown", "json", "csv")
_MAX_FAILURES_SHOWN = 20


def check_format(format: object) -> None:
    if format not in _FORMATS:
        raise InputError(
            f'there is no format "{format}"', "`format` takes text, markdown, json or csv"
        )


def write_report(report: "Report", output: Mapping[str, Any]) -> None:
    from bulkmetrics._render import cells, markdown, terminal
    from bulkmetrics._render.table import EVERYTHING

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # A closed pipe ends the process quietly.
    format, has_all = output["format"], output["all_rows"]
    warnings = terminal.warnings(report._overview())
    if format == "text":
        limits = EVERYTHING if has_all else terminal.LIMITS
        print(terminal.report_text(report._shown(), limits), flush=True)
        if sys.stdout.isatty() and sys.stderr.isatty():  # The reader has just seen the others.
            warnings = terminal.other_warnings(report._overview())
    elif format == "markdown" and has_all:
        print(markdown.report_markdown(report._shown(), EVERYTHING), end="", flush=True)
    else:
        print(getattr(report, f"to_{format}")(), end="", flush=True)
    if output["html"] is not None:
        report.to_html(output["html"])
    failures = [
        f"failed {gate.condition}: {line}" for gate in report.gates for line in gate.failures
    ]
    if len(failures) > _MAX_FAILURES_SHOWN:
        failures[_MAX_FAILURES_SHOWN:] = [f"and {len(failures) - _MAX_FAILURES_SHOWN} more"]
    for line in warnings + failures:
        tell(cells.printable(line))


def flush_or_drop(stream: TextIO, text: str = "") -> None:
    try:
        print(text, end="", file=stream, flush=True)
    except OSError:  # Python would try once more as it exits, and change the status to 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def tell(line: str) -> None:
    """Writes to standard error, whose failure does not change the exit status."""
    flush_or_drop(sys.stderr, line + "\n")

"""The `bulkmetrics` command."""

import io
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from inspect import Parameter, Signature
from typing import Annotated, Any, TextIO

import typer

from bulkmetrics import _options
from bulkmetrics._cli.flags import OutputOptions, as_flag, flag_parameters
from bulkmetrics._errors import InputError, StorageError
from bulkmetrics._signatures import declarations

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

_CHECK_FAILED, _BAD_INPUT, _FAILURE, _INTERRUPTED = 1, 2, 3, 130
_FORMATS = ("text", "markdown", "json", "csv")
_MAX_FAILURES_SHOWN = 20

_KINDS_OF_FILE = (
    "CSV, Parquet, Arrow, JSON Lines or NumPy files, globs, folders or URLs; - for a pipe."
)
_TABLES = {
    "files": Annotated[list[str] | None, typer.Argument(metavar="FILE...", help=_KINDS_OF_FILE)],
    "reference": Annotated[str, typer.Argument(help="A file, a quoted glob or a folder.")],
    "current": Annotated[list[str], typer.Argument(help=_KINDS_OF_FILE)],
    "tables": Annotated[
        list[str],
        typer.Argument(
            metavar="TRAIN [OTHER]...", help="Each is a file, a quoted glob or a folder."
        ),
    ],
}


def _print_version(asked: bool) -> None:
    if asked:
        from bulkmetrics import _core

        print(f"bulkmetrics {_core.version}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Exact model metrics with confidence intervals, for very large sets of predictions.

    Exit status: 0 done, 1 a --require gate or a check of doctor failed, 2 bad input or usage,
    3 any other failure.
    """


@dataclass(frozen=True)
class _Command:
    name: str
    entry: str  # This names the public function that the command calls.
    options: type
    tables: tuple[str, ...] = ("files",)

    def register(self, help: str) -> None:
        """Adds the command. Typer reads flags off a function's signature, so one is generated."""

        def run(**flags: Any) -> None:
            _run(self, flags)

        parameters = [
            Parameter(name, Parameter.KEYWORD_ONLY, annotation=_TABLES[name])
            for name in self.tables
        ]
        if self.tables == ("files",):  # The columns may be files of their own.
            parameters[0] = parameters[0].replace(default=None)
        parameters += [*flag_parameters(self.options), *flag_parameters(OutputOptions)]
        run.__dict__["__signature__"] = Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(self.name, help=help)(run)


_Command("evaluate", "evaluate", _options.EvaluateOptions).register(
    "Compute metrics with intervals from files of predictions."
)
_Command("find-slices", "find_slices", _options.SliceSearchOptions).register(
    "Search the features for the slices in which a model does worst."
)
_Command("threshold", "best_threshold", _options.ThresholdOptions).register(
    "Find the cheapest threshold, or the best by another goal."
)
_Command("drift", "drift", _options.DriftOptions, ("reference", "current")).register(
    "Compare current data with a reference."
)
_Command("learning-curve", "learning_curve", _options.LearningCurveOptions).register(
    "Read training and validation metrics by training size."
)
_Command("validation-curve", "validation_curve", _options.ValidationCurveOptions).register(
    "Choose a hyperparameter's value."
)
_Command("bias-variance", "bias_variance", _options.BiasVarianceOptions).register(
    "Split the loss of many training runs."
)
_Command("leaks", "find_leaks", _options.LeakOptions, ("tables",)).register(
    "Find shared ids, and features that give the label away."
)


@app.command("doctor")
def _check_installation() -> None:
    """Show the build and the devices, and check each one's results against the reference."""
    from bulkmetrics._cli.doctor import examine

    if not examine(lambda line: print(line, flush=True)):
        raise typer.Exit(_CHECK_FAILED)


def _run(command: _Command, flags: dict[str, Any]) -> None:
    import bulkmetrics
    from bulkmetrics._cli.arguments import arguments_of, check_outputs
    from bulkmetrics._render import cells, terminal

    format, html = flags.pop("format"), flags.pop("html")
    if format not in _FORMATS:
        raise InputError(
            f'there is no format "{format}"', "`format` takes text, markdown, json or csv"
        )
    tables = flags.pop("tables", None) or [flags.pop(name) for name in command.tables]
    arguments = arguments_of(flags)
    first_columns = flags["label"] or flags.get("value") or []
    if not any(tables) and not any(name.endswith(".npy") for name in first_columns):
        raise InputError("there is no input", "name a file, or give `label` a .npy file")
    check_outputs(html, tables, arguments)
    if "figures" in declarations(command.options):
        has_cost_curve = command.name == "threshold" and format == "json"
        arguments["figures"] = html is not None or has_cost_curve
    with _progress_bar() as progress:
        report = getattr(bulkmetrics, command.entry)(*tables, progress=progress, **arguments)

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # A closed pipe ends the process quietly.
    document = report._shown() if format == "text" else report._overview()
    failures = [
        f"failed {gate.condition}: {line}" for gate in report.gates for line in gate.failures
    ]
    warnings = terminal.warnings(document)
    if format == "text":
        print(terminal.report_text(document), flush=True)
        if sys.stdout.isatty() and sys.stderr.isatty():  # The reader has just seen the others.
            warnings = terminal.other_warnings(document)
    else:
        print(getattr(report, f"to_{format}")(), end="", flush=True)
    if html is not None:
        report.to_html(html)
    if len(failures) > _MAX_FAILURES_SHOWN:
        failures[_MAX_FAILURES_SHOWN:] = [f"and {len(failures) - _MAX_FAILURES_SHOWN} more"]
    for line in warnings + failures:
        _tell(cells.printable(line))
    if failures:
        raise typer.Exit(_CHECK_FAILED)


@contextmanager
def _progress_bar() -> Iterator[Callable[[float], Any] | None]:
    """A bar that appears once the engine has worked for a moment, and only on a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True)
    task = bar.add_task("Evaluating", total=1)

    def advance(share: float) -> None:
        bar.start()
        bar.update(task, completed=share)

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()


def _flush_or_drop(stream: TextIO, text: str = "") -> None:
    try:
        print(text, end="", file=stream, flush=True)
    except OSError:  # Python would try once more as it exits, and change the status to 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _tell(line: str) -> None:
    """Writes to standard error, whose failure does not change the exit status."""
    _flush_or_drop(sys.stderr, line + "\n")


def _fail(message: str, status: int) -> None:
    from bulkmetrics._render.cells import printable

    _flush_or_drop(sys.stdout)
    _tell(f"error: {printable(message)}")
    sys.exit(status)


def main() -> None:
    # Turn these signals into an exception, so that temporary files are removed on the way out.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is not signal.SIG_IGN:
            signal.signal(ending, lambda number, frame: sys.exit(128 + number))
    # Python has None for a stream that was closed. Writing to this one fails as it should, and no
    # file that is opened later can take the closed stream's number.
    sys.stdout = sys.stdout or io.TextIOWrapper(open(os.open(os.devnull, os.O_RDONLY), "wb"))  # noqa: SIM115
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        if isinstance(sys.stdout.buffer, io.FileIO):  # Unbuffered, it would ignore a short write.
            buffered = io.BufferedWriter(sys.stdout.detach())
            sys.stdout = io.TextIOWrapper(buffered, "utf-8", "backslashreplace")
    try:
        app(prog_name="bulkmetrics")
    except InputError as error:
        _fail(error._message(as_flag), _BAD_INPUT)
    except StorageError as error:
        _fail(str(error), _FAILURE)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except Exception as error:
        if os.environ.get("BULKMETRICS_TRACEBACK"):
            import traceback

            traceback.print_exc()
        _fail(f"{type(error).__name__}: {error}", _FAILURE)

"""The `bulkmetrics` command."""

import io
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from typer import Option

from bulkmetrics._errors import InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

_GATE_FAILED, _BAD_INPUT, _FAILURE, _INTERRUPTED = 1, 2, 3, 130
_FORMATS = ("text", "json", "csv")
_MOST_FAILURES_SHOWN = 20

_Text = str | None
_Texts = list[str] | None


def _print_version(asked: bool) -> None:
    if asked:
        from bulkmetrics import _core

        print(f"bulkmetrics {_core.version}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Exact model metrics with confidence intervals, for very large sets of predictions.

    Exit status: 0 done, 1 a --require gate failed, 2 bad input or usage, 3 any other failure.
    """


@app.command()
def evaluate(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="CSV, Parquet, Arrow or JSON Lines files, globs or folders; - for a pipe.",
        ),
    ],
    label: Annotated[
        list[str], Option(metavar="COL", help="The true class or target; A,B,C for multilabel.")
    ],
    score: Annotated[
        _Texts,
        Option(metavar="COL", help="A binary score; repeat to compare models with the first."),
    ] = None,
    class_scores: Annotated[
        _Texts,
        Option(
            metavar="[MODEL=]A,B,C",
            help="One column for each class, or one column of lists; repeatable.",
        ),
    ] = None,
    classes: Annotated[
        _Text, Option(metavar="a,b,c", help="The label of each of those columns.")
    ] = None,
    prediction: Annotated[
        _Texts, Option(metavar="COL", help="The predicted class or value; repeatable.")
    ] = None,
    task: Annotated[_Text, Option(help="binary, multiclass, multilabel or regression.")] = None,
    positive: Annotated[
        _Text,
        Option(metavar="LABEL", help="Needed unless labels are true/false, yes/no, 0/1 or -1/1."),
    ] = None,
    logits: Annotated[bool, Option("--logits", help="The scores are logits.")] = False,
    threshold: Annotated[
        _Texts,
        Option(
            metavar="[MODEL=]T",
            help="Positive means score >= T; 0.5 for probabilities, 0 for logits.",
        ),
    ] = None,
    weight: Annotated[_Text, Option(metavar="COL", help="The importance of each row.")] = None,
    count: Annotated[
        _Text, Option(metavar="COL", help="How many identical rows each one stands for.")
    ] = None,
    slices: Annotated[
        _Texts,
        Option("--slice", metavar="COL[,COL]", help="Report by this column or cross; repeatable."),
    ] = None,
    slice_expr: Annotated[
        _Texts, Option(metavar="NAME=SQL", help="Report by a computed column; repeatable.")
    ] = None,
    cluster: Annotated[
        _Text, Option(metavar="COL", help="Resample these units in place of rows.")
    ] = None,
    group: Annotated[
        _Text, Option(metavar="COL", help="The unit within which group_auc ranks.")
    ] = None,
    metrics: Annotated[_Texts, Option(metavar="a,b", help="Metric names, or all.")] = None,
    average: Annotated[
        _Text, Option(metavar="a,b", help="Which of macro, micro, weighted and class to compute.")
    ] = None,
    resamples: Annotated[int, Option(help="0 turns the bootstrap off.")] = 1000,
    confidence: Annotated[float, Option(help="The level of the intervals.")] = 0.95,
    seed: Annotated[int, Option(help="Gives the same intervals on every back end.")] = 0,
    interval: Annotated[str, Option(help="auto, percentile, bca, wilson or delong.")] = "auto",
    scheme: Annotated[str, Option(help="poisson, multinomial or stratified.")] = "poisson",
    curves: Annotated[
        _Text, Option(metavar="N|all", help="Add curves of at most N points to the JSON.")
    ] = None,
    bands: Annotated[
        int | None,
        Option(metavar="N", help="Add pointwise bands on a grid of N points to the JSON."),
    ] = None,
    keep_resamples: Annotated[
        bool, Option("--keep-resamples", help="Add the resampled values to the JSON.")
    ] = False,
    missing: Annotated[str, Option(help="error, or drop rows with a missing value.")] = "error",
    where: Annotated[
        _Texts, Option(metavar="SQL", help="Use only the rows that meet this; repeatable.")
    ] = None,
    labels_from: Annotated[
        _Text, Option(metavar="FILE", help="Take labels and weights from here, matched on --id.")
    ] = None,
    id: Annotated[
        _Text, Option(metavar="COL", help="The column that matches rows to --labels-from.")
    ] = None,
    encoding: Annotated[str, Option(help="Of CSV files: utf-8, utf-16 or latin-1.")] = "utf-8",
    decimal: Annotated[
        _Text, Option(metavar=".|,", help="The decimal mark, where a file leaves it in doubt.")
    ] = None,
    device: Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    threads: Annotated[int | None, Option(help="By default one for each processor.")] = None,
    format: Annotated[str, Option(help="text, json or csv, on standard output.")] = "text",
    html: Annotated[_Text, Option(metavar="FILE", help="Also write a page with figures.")] = None,
    require: Annotated[
        _Texts,
        Option(metavar="GATE", help="Exit with 1 unless, say, 'roc_auc.low>=0.8'; repeatable."),
    ] = None,
) -> None:
    """Compute metrics with intervals from files of predictions."""
    flags = dict(locals())
    from bulkmetrics import _flags, _terminal
    from bulkmetrics._evaluate import evaluate as run
    from bulkmetrics._gates import Gate

    if format not in _FORMATS:
        raise InputError(f'there is no format "{format}"', "`format` takes text, json or csv")
    gates = [Gate.parse(text) for text in require or []]
    arguments = _flags.arguments_of(flags, gates)
    with _progress_bar() as progress:
        report = run(files, progress=progress, **arguments)

    document = report._data
    failures = [line for gate in gates for line in gate.failures(document)]
    if format == "text":
        print(_terminal.summary(document), flush=True)
    else:
        print(report.to_json() if format == "json" else report.to_csv(), end="", flush=True)
    if html is not None:
        report.to_html(html)
    if len(failures) > _MOST_FAILURES_SHOWN:
        failures[_MOST_FAILURES_SHOWN:] = [f"and {len(failures) - _MOST_FAILURES_SHOWN} more"]
    for line in _terminal.warnings(document) + failures:
        print(_terminal.printable(line), file=sys.stderr)
    if failures:
        raise typer.Exit(_GATE_FAILED)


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


def _as_flag(name: str, value: str | None) -> str:
    flag = "--slice" if name == "slices" else "--" + name.replace("_", "-")
    return flag if value is None else f"{flag} {value}"


def _fail(message: str, status: int) -> None:
    from bulkmetrics._terminal import printable

    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(status)


def main() -> None:
    # Ending by an exception removes temporary files; a closed pipe ends the process quietly.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="bulkmetrics")
    except InputError as error:
        _fail(error.message(_as_flag), _BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except Exception as error:
        if os.environ.get("BULKMETRICS_TRACEBACK"):
            import traceback

            traceback.print_exc()
        _fail(f"{type(error).__name__}: {error}", _FAILURE)

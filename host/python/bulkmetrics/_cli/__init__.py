"""The `bulkmetrics` command."""

import io
import os
import signal
import sys
from dataclasses import dataclass
from inspect import Parameter, Signature
from typing import Annotated, Any

import typer

from bulkmetrics import _options
from bulkmetrics._cli.flags import OutputOptions, as_flag, flag_parameters
from bulkmetrics._cli.help import GroupedCommand
from bulkmetrics._cli.output import check_format, flush_or_drop, tell, write_report
from bulkmetrics._errors import InputError, StorageError
from bulkmetrics._signatures import declarations

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

_CHECK_FAILED, _BAD_INPUT, _FAILURE, _INTERRUPTED = 1, 2, 3, 130
_OUTPUT = declarations(OutputOptions)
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

    \b
    Examples:
    bulkmetrics evaluate preds.csv --label y --score old --score new --slice country
    bulkmetrics evaluate --help

    Exit status: 0 done, 1 a --require gate or a check of doctor failed, 2 bad input or usage,
    3 any other failure.
    """


@dataclass(frozen=True)
class _Command:
    name: str
    entry: str  # This names the public function that the command calls.
    options: Any
    tables: tuple[str, ...] = ("files",)

    def register(self, help: str, *examples: str) -> None:
        """Adds the command. Typer reads flags off a function's signature, so one is generated."""

        def run(context: typer.Context, **flags: Any) -> None:
            sources = {name: context.get_parameter_source(name) for name in flags}
            _run(
                self,
                {
                    name: flags[name]
                    for name, source in sources.items()
                    if source and source.name != "DEFAULT"
                },
            )

        parameters = [
            Parameter(name, Parameter.KEYWORD_ONLY, annotation=_TABLES[name])
            for name in self.tables
        ]
        if self.tables == ("files",):  # The columns may be files of their own.
            parameters[0] = parameters[0].replace(default=None)
        parameters += [*flag_parameters(self.options), *flag_parameters(OutputOptions)]
        parameters.append(Parameter("context", Parameter.KEYWORD_ONLY, annotation=typer.Context))
        run.__dict__["__signature__"] = Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        lines = "\n".join(f"bulkmetrics {self.name} {example}" for example in examples)
        text = f"{help}\n\n\b\nExamples:\n{lines}"  # The backspace keeps the lines as they are.
        app.command(self.name, help=text, cls=GroupedCommand)(run)


_Command("evaluate", "evaluate", _options.EvaluateOptions).register(
    "Compute metrics with intervals from files of predictions.",
    "preds.csv --label y --score old --score new --slice country",
    "preds.csv --label y --prediction p --task regression --html report.html",
    "preds.csv --label y --score p --require 'roc_auc.low>0.8'",
    "asr.csv --metrics 'wer=sum(errors)/sum(words)' --cluster speaker",
    "harness_output/ --value acc --macro-over task",
    "preds.csv --config eval.toml",
)
_Command("find-slices", "find_slices", _options.SliceSearchOptions).register(
    "Search the features for the slices in which a model does worst.",
    "preds.csv --label y --score p --features age,country",
)
_Command("threshold", "best_threshold", _options.ThresholdOptions).register(
    "Find the cheapest threshold, or the best by another goal.",
    "preds.csv --label y --score p --cost-fp 1 --cost-fn 20",
)
_Command("drift", "drift", _options.DriftOptions, ("reference", "current")).register(
    "Compare current data with a reference.",
    "january.csv march.csv --score p --features age,country",
)
_Command("learning-curve", "learning_curve", _options.LearningCurveOptions).register(
    "Read training and validation metrics by training size.",
    "trials.csv --label y --score p --size rows --split split",
)
_Command("validation-curve", "validation_curve", _options.ValidationCurveOptions).register(
    "Choose a hyperparameter's value.",
    "trials.csv --label y --score p --parameter depth --split split",
)
_Command("bias-variance", "bias_variance", _options.BiasVarianceOptions).register(
    "Split the loss of many training runs.", "runs.csv --label y --runs 'run_*'"
)
_Command("leaks", "find_leaks", _options.LeakOptions, ("tables",)).register(
    "Find shared ids, and features that give the label away.",
    "train.csv test.csv --id customer --label y",
)


@app.command("doctor")
def _check_installation() -> None:
    """Show the build and the devices, and check each one's results against the reference."""
    from bulkmetrics._cli.doctor import examine

    if not examine(lambda line: print(line, flush=True)):
        raise typer.Exit(_CHECK_FAILED)


@app.command("show", cls=GroupedCommand)
def _show(
    path: Annotated[str, typer.Argument(metavar="REPORT.json", help="As --format json wrote it.")],
    require: Annotated[
        list[str] | None,
        typer.Option(
            "--require",
            metavar="GATE",
            help="Exit with 1 unless it holds, whatever the stored gates. Repeatable.",
        ),
    ] = None,
    format: Annotated[str, typer.Option("--format", help=_OUTPUT["format"].help)] = "text",
    html: Annotated[
        str | None, typer.Option("--html", metavar="FILE", help=_OUTPUT["html"].help)
    ] = None,
    all_rows: Annotated[bool, typer.Option("--all-rows", help=_OUTPUT["all_rows"].help)] = False,
) -> None:
    """Print a stored report.

    \b
    bulkmetrics show report.json --html report.html --require 'roc_auc.low>0.8'
    """
    from bulkmetrics._cli.arguments import check_outputs
    from bulkmetrics._io.reader import reading
    from bulkmetrics._report import Report

    check_format(format)
    check_outputs(html, [path], {})
    with reading(path):
        report = Report.load(path)
    if require:
        report._settings["require"] = require
        report._check_gates()
        report._data.pop("verdict", None)
    write_report(report, {"format": format, "html": html, "all_rows": all_rows})
    if require and not all(report.gates):
        raise typer.Exit(_CHECK_FAILED)


@app.command("metrics")
def _list_metrics() -> None:
    """List the built-in metrics of each task."""
    from bulkmetrics._cli.catalogue import listing

    print(listing())


def _run(command: _Command, flags: dict[str, Any]) -> None:
    """`flags` are those that were given."""
    import bulkmetrics
    from bulkmetrics._cli.arguments import arguments_of, check_outputs
    from bulkmetrics._cli.config import read_config
    from bulkmetrics._columns.request import texts_in
    from bulkmetrics._render.progress import progress_bar

    tables = flags.pop("tables", None) or [flags.pop(name, None) for name in command.tables]
    config = flags.pop("config", None)
    arguments = arguments_of(flags, {} if config is None else read_config(config, command.options))
    output = {name: arguments.pop(name, each.default) for name, each in _OUTPUT.items()}
    check_format(output["format"])
    columns = texts_in([arguments.get("label"), arguments.get("value")])
    if not any(tables) and not any(name.endswith(".npy") for name in columns):
        raise InputError("there is no input", "name a file, or give `label` a .npy file")
    for name in command.options.__required_keys__ - arguments.keys():
        raise InputError(f"there are no {name}", f"pass `{name}`")
    check_outputs(output["html"], [*tables, config], arguments)
    if "figures" in declarations(command.options):
        has_cost_curve = command.name == "threshold" and output["format"] == "json"
        arguments["figures"] = (
            output["html"] is not None or has_cost_curve or arguments.get("figures", False)
        )
    with progress_bar() as progress:
        report = getattr(bulkmetrics, command.entry)(*tables, progress=progress, **arguments)
    write_report(report, output)
    if not all(report.gates):
        raise typer.Exit(_CHECK_FAILED)


def _fail(message: str, status: int) -> None:
    from bulkmetrics._render.cells import printable

    flush_or_drop(sys.stdout)
    tell(f"error: {printable(message)}")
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

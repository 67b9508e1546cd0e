"""The steps that all public functions share: check options, load columns, call the engine."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from bulkmetrics import _core
from bulkmetrics._columns.formulas import formulas_in, is_mean
from bulkmetrics._columns.one_hot import decode_one_hot
from bulkmetrics._columns.request import KEY_ROLES, Request, Source, is_keyed, is_long
from bulkmetrics._columns.tensors import is_instance
from bulkmetrics._columns.times import as_times
from bulkmetrics._columns.values import Kind, label_text
from bulkmetrics._errors import InputError, NoColumnError, quoted
from bulkmetrics._io.features import columns_to_suggest
from bulkmetrics._io.load import load_columns
from bulkmetrics._io.logs import with_log_arguments
from bulkmetrics._io.options import ReadOptions, key_names
from bulkmetrics._io.tables import is_partitioned
from bulkmetrics._options import EvaluateOptions
from bulkmetrics._render.progress import progress_bar
from bulkmetrics._report import Report
from bulkmetrics._run.engine import engine_for
from bulkmetrics._run.functions import FunctionCaller
from bulkmetrics._run.gated import with_gated, with_macro_slices
from bulkmetrics._run.metric_list import built_in, check_spelling, read_metrics
from bulkmetrics._run.outputs import check_outcomes, with_outcomes, with_scores_reversed
from bulkmetrics._run.settings import as_choice, as_integer, as_names, read_settings
from bulkmetrics._run.task import guess_task, likely_task, stated_task
from bulkmetrics._signatures import declarations, with_defaults

# These arguments have a meaning only in some tasks.
_TASK_ARGUMENTS = {
    name: declarations(EvaluateOptions)[name].default
    for task in _core.Task.__members__
    for name in _core.TaskTraits(task).arguments
}
_BOTH_CLASSES = "leave out `average`, or say `task=multiclass` for both classes"
_ONLY_FOR_CLASSES = ("score", "class_scores", "classes", "positive")


@dataclass(frozen=True)
class LoadedTable:
    """Loaded columns, and what a report records about them."""

    native: _core.Table
    task: str
    origin: dict[str, Any]


class Call:
    """One call of a public function, which declares `options`, with the `given` arguments."""

    def __init__(self, options: type, given: Mapping[str, Any], data: Any = None) -> None:
        arguments = with_defaults(options, given)
        for name, each in arguments.items():
            if is_instance(each, "pyspark.sql.column", "Column"):
                advice = f"pass the DataFrame first, and a column's name as `{name}`"
                raise InputError("a Spark Column holds no rows", advice)
        arguments["metrics"], functions = read_metrics(arguments["metrics"])
        self.data, arguments = with_log_arguments(data, arguments, declarations(options))
        arguments, for_gates = with_gated(with_macro_slices(arguments), declarations(options))
        self.arguments = arguments
        self.function = FunctionCaller(functions) if functions else None
        self.settings, self.options = read_settings(arguments, for_gates, self.function)
        self._threads = as_integer("threads", arguments["threads"] or 0, 1024)
        self.classes = _class_names(arguments["classes"])
        if arguments["progress"] is not None and not callable(arguments["progress"]):
            raise InputError("progress is not a function", "check `progress`")
        for name in ("positive", "ignore_label"):
            if callable(arguments[name]) or type(arguments[name]) in (object, list, dict, set):
                raise InputError(f"{arguments[name]!r} is no label", f"check `{name}`")
        positive = arguments["positive"]
        self.positive = None if positive is None else label_text(positive)
        if arguments["task"] is not None:
            as_choice(_core.Task, "task", arguments["task"])
        check_spelling(arguments["metrics"], likely_task(arguments))
        has_classes = any(arguments[name] is not None for name in _ONLY_FOR_CLASSES)
        key = None if is_keyed(arguments) and arguments["labels_from"] is None else arguments["id"]
        self.read_options = ReadOptions(
            where=arguments["where"],
            compute=arguments["compute"] or {},
            task="mean" if is_mean(arguments) else arguments["task"],
            slice_expr=arguments["slice_expr"] or {},
            labels_from=arguments["labels_from"],
            id=key if isinstance(key, str) else key_names(key),
            is_long=is_long(arguments),
            unmatched=arguments["unmatched"],
            columns=as_names("columns", arguments["columns"]),
            encoding=arguments["encoding"],
            decimal=arguments["decimal"],
            threads=self._threads,
            seed=self.settings["seed"],
            declared_labels=[*self.classes, *filter(None, [self.positive])],
            classifies=_core.TaskTraits(arguments["task"]).has_classes
            if arguments["task"]
            else has_classes,
            memory_limit=self.settings.get("memory_limit"),
        )
        self.score_axis: int | None = None  # It is that of the classes, once shapes have shown it.
        self.outcomes: set[str] = set()  # These are the values that `positive` was matched with.
        self._device = str(arguments["device"])
        if arguments["scheduler"] is None and not is_partitioned(data):
            with self.engine():
                pass  # A device that is not there is refused before any file is read.

    @contextmanager
    def table(
        self,
        data: Any,
        request: Request,
        task: str | Callable[[Request], str] | None = None,
        *,
        runs: bool = False,
        **read_options: Any,
    ) -> Iterator[LoadedTable]:
        """Loads the columns. Inside the `with`, an error about a row is given its file's name."""
        task = self.arguments["task"] or task
        _read_as_task(request, task)
        with load_columns(data, request, replace(self.read_options, **read_options)) as origin:
            chosen = task(request) if callable(task) else task or self.infer_task(request)
            native = self.native(request, chosen, runs)
            yield LoadedTable(native, chosen, {**origin, "columns": names_by_role(request)})

    def request(self, by_name: bool) -> Request:
        try:
            request = Request(by_name, self.arguments)
        except NoColumnError as error:
            hint = columns_to_suggest(self.data, self.read_options)
            raise InputError(error.problem + hint, error.advice) from None
        _read_as_task(request, self.arguments["task"])
        return request

    def native(self, request: Request, task: str, runs: bool = False) -> _core.Table:
        """Hands the request's loaded columns to the engine."""
        self.check_task(task, request)
        roles = {role: each for role, each in request.roles.items() if role not in KEY_ROLES}
        models, classes = request.models, self.classes
        traits = _core.TaskTraits(task)
        if self.function is not None:
            self.function.has_classes = traits.has_classes
        if request.has_values:
            models = [with_outcomes(each, self.positive, self.outcomes) for each in models]
        elif self.arguments["lower_is_better"]:
            models = [with_scores_reversed(each, traits.ranks_items) for each in models]
        roles["time"].values = list(map(as_times, roles["time"].values))
        if traits.has_class_numbers and request.label.width > 1:
            label, models, classes = decode_one_hot(request, classes)
            roles = roles | {"label": label}
        return _core.Table(
            task=_core.Task[task],
            roles={source.role: _buffers(source) for source in roles.values() if source},
            models=[
                (
                    each.name,
                    _buffers(each.scores),
                    _buffers(each.predictions) + ([each.samples.buffer()] if each.samples else []),
                    each.threshold,
                    each.run,
                    [part.buffer() for part in each.columns],
                )
                for each in models
            ],
            slices=[_buffers(source) for source in request.slices],
            classes=classes,
            positive=self.positive if traits.has_positive_class else None,
            logits=self.settings["logits"],
            runs=runs,
        )

    @property
    def built_in(self) -> list[str]:
        """The metrics that say something about the task."""
        return built_in(self.settings["metrics"])

    def stated_task(self, request: Request) -> str | None:
        """The task that the arguments imply, or None if only the columns' values can tell."""
        return self.arguments["task"] or stated_task(
            request, self.positive is not None, bool(self.classes), self.built_in
        )

    def infer_task(self, request: Request) -> str:
        if (task := self.stated_task(request)) is not None:
            return task
        with self.engine() as engine:
            return guess_task(engine, request, self.built_in)

    def engine(self) -> AbstractContextManager[_core.Engine]:
        return engine_for(self._device, self.read_options.threads)

    def run(self, method: Callable[..., _core.Report], *given: Any, **settings: Any) -> Report:
        """Calls a method of the engine. `settings` are recorded beside the shared ones."""
        progress = self.arguments["progress"]
        bar = progress_bar() if self.function and progress is None else nullcontext(progress)
        with self.engine() as engine, bar as listener:
            native = method(engine, *given, self.options, listener)
        return self.report(native, settings)

    def report(self, native: _core.Report, settings: dict[str, Any]) -> Report:
        if self.outcomes and self.positive is not None:
            check_outcomes(self.outcomes, self.positive, self.read_options)
        native.note_vanished_slices(self.read_options.vanished)
        if self.arguments["lower_is_better"]:
            native.reverse_thresholds()
        return Report(native, self.settings | settings, self.read_options.warnings)

    def check_task(self, task: str, request: Request) -> None:
        check_spelling(self.arguments["metrics"], task)
        traits = _core.TaskTraits(task)
        for option, default in _TASK_ARGUMENTS.items():
            value = self.arguments[option]
            is_given = (
                option in self.settings if default else value is not None and value is not False
            )
            # The two classes of a binary task can have names too.
            are_names = is_given and option == "classes" and "class_names" in self.settings
            if (
                is_given
                and option not in (*traits.arguments, *["group"] * request.averages_groups)
                and not (are_names and traits.has_classes)
            ):
                has_two = option == "average" and traits.has_positive_class
                advice = _BOTH_CLASSES if has_two else f"leave out `{option}`"
                tasks = _tasks_taking(option)
                problem = f"has no meaning in a {task}" if tasks[1:] else f"is for a {tasks[0]}"
                raise InputError(f"{option} {problem} task", advice)
        if self.settings["logits"] and not any(model.scores for model in request.models):
            raise InputError("there are no scores to be logits", "leave out `logits`")
        has_scores = all(model.scores for model in request.models) and not self.settings["logits"]
        if self.arguments["lower_is_better"] and not request.has_values and not has_scores:
            raise InputError(
                "lower_is_better is for values, and for scores that are no logits",
                "leave out `lower_is_better`",
            )
        if self.arguments["lower_is_better"]:
            self._refuse_reversed_formulas(request)
        if request.has_values and self.positive is not None and self.arguments["value"] is None:
            raise InputError("there are no values to be positive", "leave out `positive`")
        if self.arguments["unmatched"] == "drop" and not (self.read_options.id or request.is_long):
            raise InputError("there are no ids to match", "pass `id`, or leave out `unmatched`")
        outputs = [model.predictions for model in request.models if request.has_values]
        own = replace(
            request.roles["formula"], values=request.models[0].columns if request.models else []
        )
        for source in [*request.slices, *outputs, request.roles["formula"], own]:
            if wide := [part.name for part in source.values if part.width != 1]:
                raise InputError(f"{source.role} column {quoted(wide)} holds lists")
        if any(len(source.values) > 1 for source in outputs):
            raise InputError("a model has several columns of values", "check `value`")
        if traits.ranks_items and not request.roles["group"]:
            raise InputError("a ranking needs each row's query", "name that column with `group`")
        if traits.has_positive_class and any(model.scores.width > 1 for model in request.models):
            raise InputError(
                "a binary model has one score column",
                "name several models in a dict, or pass the scores of classes as `class_scores`",
            )

    def _refuse_reversed_formulas(self, request: Request) -> None:
        """The engine holds such scores negated, which a formula or a function must not see."""
        formulas = formulas_in(self.arguments["metrics"])
        reads_scores = self.function or any(("score", False) in each.columns for each in formulas)
        if reads_scores and not request.has_values:
            advice = "name the scores' own column in a formula, or leave out `lower_is_better`"
            raise InputError("a formula or a function cannot read reversed scores", advice)
        if request.has_values and self.arguments["value"] is None:
            raise InputError("lower_is_better is not for formulas", "say that with `better`")


def _tasks_taking(argument: str) -> list[str]:
    return [task for task in _core.Task.__members__ if argument in _core.TaskTraits(task).arguments]


def _read_as_task(request: Request, task: object) -> None:
    traits = _core.TaskTraits(task)
    if traits.needs_labels and not traits.has_classes and not request.has_values:
        for source in [request.label, *(model.predictions for model in request.models)]:
            source.kind = Kind.NUMBER


def _class_names(classes: Any) -> list[str]:
    if classes is None:
        return []
    if isinstance(classes, str):
        return classes.split(",")
    if not hasattr(classes, "__iter__"):
        raise InputError("the classes are not a list or a dict", "check `classes`")
    return [label_text(name) for name in classes]


def _buffers(source: Source) -> list[_core.Buffer]:
    return [part.buffer() for part in source.values]


def names_by_role(request: Request) -> dict[str, list[list[str]]]:
    """The column names that a report records: for each role, a list for each model or slice."""
    names: dict[str, list[list[str]]] = {}
    for source in filter(None, request.sources()):
        if source.role not in ("sample", "document"):
            names.setdefault(source.role, []).append([part.name for part in source.values])
    if request.models and request.models[0].columns:
        names["formula"] = [[part.name for part in request.models[0].columns]]
    return names

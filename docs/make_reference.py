"""Writes reference.md from the declarations of the functions, the options and the metrics.

python docs/make_reference.py
"""

import inspect
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import bulkmetrics as bm
from bulkmetrics import _core, _options
from bulkmetrics._cli.catalogue import entries
from bulkmetrics._cli.flags import OutputOptions
from bulkmetrics._cli.help import TOPICS
from bulkmetrics._signatures import Declaration, declarations

PAGE = Path(__file__).with_name("reference.md")
_OPENING = """# Reference

`docs/make_reference.py` generates this page. `help()` and `--help` say more of each function
and command. An option's flag is its name with dashes, except that `slices` is `--slice`."""
_FUNCTIONS: dict[str, type | None] = {
    "evaluate": None,
    "find_slices": _options.SliceSearchOptions,
    "best_threshold": _options.ThresholdOptions,
    "drift": _options.DriftOptions,
    "cross_validate": None,
    "learning_curve": _options.LearningCurveOptions,
    "validation_curve": _options.ValidationCurveOptions,
    "bias_variance": _options.BiasVarianceOptions,
    "find_leaks": _options.LeakOptions,
    "Accumulator": None,
}


def _summary(thing: Any) -> str:
    return (inspect.getdoc(thing) or "").partition("\n")[0]


def _option(name: str, declared: Declaration) -> str:
    kinds = (declared.type, *get_args(declared.type))
    choices = [each for kind in kinds if get_origin(kind) is Literal for each in get_args(kind)]
    line = f"- `{name}`"
    if not any(declared.default is each for each in (None, False, inspect.Parameter.empty)):
        line = f"- `{name}={declared.default!r}`"
    has_choices = len(choices) > 2
    return f"{line}: {declared.help}" + f" One of {', '.join(choices)}." * has_choices


def _functions() -> Iterator[str]:
    shared = declarations(_options.EvaluateOptions)
    for name, options in _FUNCTIONS.items():
        function = getattr(bm, name)
        parameters = inspect.signature(function).parameters
        declared = shared | (declarations(options) if options else {})
        leading = [each for each in parameters if each not in declared]
        yield f"**`{name}({', '.join([*leading, '...'])})`** {_summary(function)}"
        if own := [_option(*each) for each in declared.items() if each[0] not in shared]:
            yield "\n".join(own)


def _shared_options() -> Iterator[str]:
    declared = declarations(_options.EvaluateOptions)
    flags = declarations(OutputOptions)
    for topic, names in TOPICS.items():
        lines = (
            _option(name, declared[name])
            if name in declared
            else f"- `--{name.replace('_', '-')}`: {flags[name].help}"
            for name in names
        )
        yield from (f"### {topic}", "\n".join(lines))


def _metrics() -> Iterator[str]:
    tasks_of = defaultdict(list)
    for task in _core.Task:
        for entry in entries(task):
            tasks_of[entry].append(task.name)
    lines = defaultdict(list)
    for entry, tasks in tasks_of.items():
        mark = {"higher": "", "lower": " ↓", "": " ○"}[entry.better]
        lines[", ".join(tasks)].append(f"- `{entry.name}`{mark}: {entry.line}")
    yield "Higher is better, except that ↓ marks a loss and ○ a metric without a direction."
    for heading, own in lines.items():
        yield from (f"### {heading.capitalize()}", "\n".join(own))


def page() -> str:
    parts = [_OPENING, "## Functions", *_functions(), "## Options", *_shared_options()]
    return "\n\n".join([*parts, "## Metrics", *_metrics()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

"""Turns the declared options into typer's flags."""

import shlex
from collections.abc import Iterator
from inspect import Parameter
from typing import Annotated, Any, Literal, TypedDict, get_args, get_origin

import typer

from bulkmetrics._errors import spell_options
from bulkmetrics._options import NO_FLAG, EvaluateOptions, Flag, Option
from bulkmetrics._signatures import Declaration, declarations


class OutputOptions(TypedDict, total=False):
    """Every command has these options, and Python has none of them."""

    format: Annotated[str, Option("text, markdown, json or csv, on standard output.", "text")]
    html: Annotated[str | None, Option("Also write a page with figures."), Flag("FILE")]
    all_rows: Annotated[bool, Option("Print every row and column of every table.", False)]
    config: Annotated[
        str | None,
        Option("A TOML file of options, under their Python names. Flags win."),
        Flag("FILE"),
    ]


def as_flag(name: str, value: str | None = None) -> str:
    declared = declarations(EvaluateOptions).get(name)
    flag = (declared and declared.flag.name) or "--" + name.replace("_", "-")
    return flag if value is None else f"{flag} {shlex.quote(value)}"


def flag_parameters(options: type) -> Iterator[Parameter]:
    for name, declared in declarations(options).items():
        if declared.flag is NO_FLAG:
            continue
        plain = (each for each in (bool, int, float) if declared.type in (each, each | None))
        kind, default = declared.flag.type or next(plain, str), declared.default
        # A flag cannot hold Python's False or "*" as a number or a list. It is None when absent,
        # and the function then applies its own default.
        if declared.flag.type or (kind is str and not default):
            default = None
        flag = typer.Option(as_flag(name), metavar=declared.flag.metavar, help=_help(declared))
        annotation: Any = Annotated[kind | None if default is None else kind, flag]
        yield Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _help(declared: Declaration) -> str:
    text = spell_options(declared.flag.help or declared.help, as_flag)
    for kind in (declared.type, *get_args(declared.type)):
        if (
            get_origin(kind) is Literal
            and not declared.flag.metavar
            and declared.flag.type is not bool
        ):
            text += f" One of {', '.join(get_args(kind))}."
    return text + (" Repeatable." if declared.flag.type == list[str] else "")

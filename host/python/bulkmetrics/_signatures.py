"""Reads the declared options, for a call's defaults and for the `help()` of its function."""

import inspect
import textwrap
from collections.abc import Callable, Collection, Mapping
from functools import cache
from inspect import Parameter
from typing import Any, NamedTuple, TypeVar, get_args, get_type_hints

from bulkmetrics._errors import suggestion
from bulkmetrics._options import EvaluateOptions, Flag

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Declaration(NamedTuple):
    type: Any
    default: Any  # A required option has `Parameter.empty`.
    help: str
    flag: Flag = Flag()


@cache
def declarations(options: Any) -> dict[str, Declaration]:
    """The fields of a class of options. Those that `evaluate` lacks come first, to stand out."""
    fields = get_type_hints(options, include_extras=True)
    declared = {}
    for name in sorted(fields, key=lambda name: name in EvaluateOptions.__annotations__):
        kind, option, *flag = get_args(fields[name])
        default = Parameter.empty if name in options.__required_keys__ else option.default
        declared[name] = Declaration(kind, default, option.help, *flag)
    return declared


@cache
def _defaults(options: Any) -> dict[str, Any]:
    declared = declarations(EvaluateOptions) | declarations(options)
    return {name: each.default for name, each in declared.items()}


def with_defaults(options: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Refuses undeclared names. All of `evaluate`'s options are added, for the shared code."""
    declared, shared = declarations(options), declarations(EvaluateOptions)
    for name in given.keys() - declared.keys():
        hint = "" if name in shared else f"; {suggestion(name, declared)}"
        raise TypeError(f"there is no argument {name!r} here{hint}")
    return {**_defaults(options), **given}


def show_options(*, hidden: Collection[str] = ()) -> Callable[[_Function], _Function]:
    """Lists a function's `**arguments: Unpack[SomeOptions]` in its signature and docstring."""

    def decorate(function: _Function) -> _Function:
        signature = inspect.signature(function)
        *parameters, rest = signature.parameters.values()
        lines = [inspect.getdoc(function) or "", "", "Keyword Args:"]
        for name, each in declarations(*get_args(rest.annotation)).items():
            if name not in hidden:
                keyword = Parameter(name, Parameter.KEYWORD_ONLY, default=each.default)
                parameters.append(keyword.replace(annotation=each.type))
                lines += textwrap.wrap(f"    {name}: {each.help}", 88, subsequent_indent=8 * " ")
        function.__dict__["__signature__"] = signature.replace(parameters=parameters)
        function.__doc__ = "\n".join(lines).strip()
        return function

    return decorate

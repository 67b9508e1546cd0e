"""`bulkmetrics.find_slices`."""

from typing import Any, Unpack

from bulkmetrics import _core
from bulkmetrics._columns.arrays import values_of
from bulkmetrics._columns.request import Request
from bulkmetrics._columns.values import Kind, column_names
from bulkmetrics._errors import InputError, suggestion
from bulkmetrics._io.features import add_features, refuse_lists
from bulkmetrics._options import SliceSearchOptions
from bulkmetrics._report import Report
from bulkmetrics._run.call import Call
from bulkmetrics._run.settings import as_integer, as_names
from bulkmetrics._signatures import show_options


@show_options()
def find_slices(data: Any = None, **arguments: Unpack[SliceSearchOptions]) -> Report:
    """Search every combination of up to `depth` conditions for where a model does worst.

    The search goes by the first of `metrics` that is a mean over rows, or else by accuracy, MAE,
    the mean or NDCG@10. With several models, it looks for where each falls behind the first.
    Slices are chosen on half of the rows, and then tested and measured on the other half. They are
    the report's slices, and `found_slices` lists them.

    Args:
        data: A table or files, as for `evaluate`.
    """
    call = Call(SliceSearchOptions, arguments)
    size = {name: as_integer(name, call.arguments[name]) for name in ("depth", "top")}
    request = call.request(data is not None)
    if column_names(call.arguments["features"]) is not None:
        _add_arrays(call.arguments["features"], as_names(call.arguments["categorical"]), request)
    elif data is None:
        raise InputError("there is no table of features", "give `features` as {name: array}")
    else:
        add_features(data, call.arguments, call.read_options, request.names(), request)
    with call.table(data, request) as table:
        refuse_lists(request)
        times = [part.name for part in request.roles["feature"].values if part.is_time]
        search = (table.native, size["depth"], size["top"], times)
        report = call.run(_core.Engine.find_slices, *search, **table.origin, **size)
    if where := call.arguments["where"]:
        closed = f"({where}\n)" if "--" in where else f"({where})"  # A line break ends a comment.
        for found in report._data["found_slices"]:
            found["where"] = f"{closed} AND {found['where']}"
    return report


def _add_arrays(features: Any, categorical: list[str], request: Request) -> None:
    names = {str(key): key for key in column_names(features) or []}
    for name in set(categorical) - names.keys():
        raise InputError(f'there is no feature "{name}"; {suggestion(name, names)}')
    numbers = request.add("feature", Kind.FEATURE, None)
    codes = request.add("categorical", Kind.SLICE, None)
    for name, key in names.items():
        source = codes if name in categorical else numbers
        source.values += values_of(features[key], source.kind, name)

"""Says in words what was evaluated, and how."""

from collections.abc import Iterator
from typing import Any

from bulkmetrics import _core
from bulkmetrics._errors import counted
from bulkmetrics._render import cells
from bulkmetrics._render.selection import Document, having

_ROLES = {
    "categorical": "categorical feature",
    "slice": "sliced by",
    "training_run": "training run",
    "formula": "in formulas",
}
_OTHER_FILES = {
    "labels_from": "labels from",
    "qrels": "judgements from",
    "reference": "the reference from",
    "test": "test rows from",
}
_COMPARED = {"best": "each model is compared with the best", "all": "all pairs are compared"}
# Each is said if its setting is there and has no usual value.
_CONVENTIONS = {
    "logits": "the scores are logits",
    "ignore_label": 'rows of class "{}" are left out',
    "lower_is_better": "lower values are better",
    "gain": "the gain is {}",
    "relevant_from": "grades from {:g} are relevant",
    "macro_over": "the values for all rows are plain means over the slices by {}",
    "min_rows": "slices need {:,} rows",
    "depth": "slices of up to {} conditions were searched",
}


def headline(document: Document) -> str:
    analysis, settings = document["analysis"], document["settings"]
    if analysis == "leaks":
        sizes = [f"{each['rows']:,} rows" for each in document["results"] if "feature" in each]
        return ", ".join(["leak check", *sizes[:1]])
    first = document["results"][0]
    parts = (
        [document["task"]]
        if settings["columns"].keys() & {"label", "value", "formula"}
        else ["no labels"]
    )
    task = _core.TaskTraits(document["task"])
    units = task.reduced_groups if "group" in settings["columns"] else ""
    rows = f"{'current ' if analysis == 'drift' else ''}{units or 'rows'}"
    is_curve = analysis.endswith("_curve")
    if not is_curve:
        parts.append(f"{first['rows']:,} {rows}")
    if document["weighted"] and not is_curve:
        parts.append(f"total weight {cells.amount(first['weight'])}")
    if task.has_positive_class and document["classes"]:
        parts.append(f'positive class "{document["classes"][1]}"')
    elif document["classes"]:
        parts.append(f"{len(document['classes']):,} classes")
    if name := settings.get("macro_over"):
        parts.append(f"means over {name}")
    if runs := sorted({model.get("training_runs", 0) for model in document["models"]} - {0}):
        parts.append(f"means of {' or '.join(map(str, runs))} training runs")
    if any(record["valid_resamples"] is not None for record in document["results"]):
        drawn = " of clusters" if "cluster" in settings["columns"] else ""
        drawn = " of groups" if having(document["warnings"], code="groups_resampled") else drawn
        if blocks := document.get("time_blocks"):
            drawn += f"{' and' if drawn else ''} of {counted(blocks['count'], 'block')} of time"
        scheme = "Poisson" if settings["scheme"] == "poisson" else settings["scheme"]
        parts.append(f"{settings['resamples']:,} {scheme} resamples{drawn}")
    return ", ".join(parts)


def backend_line(document: Document) -> str:
    note = document["backend_note"]
    return f"back end: {document['backend']}" + (f" ({note})" if note else "")


def source(document: Document) -> str:
    """The files and the filter, or nothing for unfiltered data in memory."""
    settings = document["settings"]
    parts = [f"from {cells.listed(files)}"] if (files := _files(settings.get("files"))) else []
    parts += ["where " + settings["where"].replace("\n)", ")")] if settings.get("where") else []
    for name, words in _OTHER_FILES.items():
        parts += (
            [f"with {words} {cells.listed(files)}"] if (files := _files(settings.get(name))) else []
        )
    return ", ".join(parts)


def made_by(document: Document) -> str:
    seed = f", seed {document['settings']['seed']}" if "seed" in document["settings"] else ""
    return f"bulkmetrics {document['version']}{seed}, {backend_line(document)}"


def sentences(document: Document) -> Iterator[tuple[str, str]]:
    """Each topic, and what there is to say of it."""
    settings = document["settings"]
    yield "Data", f"{headline(document)}, {source(document) or 'from memory'}"
    if columns := list(_columns(settings)):
        yield "Columns", "; ".join(columns)
    side = "up to" if settings.get("lower_is_better") else "from"
    thresholds = [
        f"{model['name']} predicts positive {side} a score of {model['threshold']:g}"
        for model in document["models"]
        if model["threshold"] is not None
    ]
    said = [cells.listed(thresholds)] if thresholds else []
    said += [
        words.format(settings[name])
        for name, words in _CONVENTIONS.items()
        if settings.get(name) not in (None, False)
    ]
    said += [_COMPARED[settings["compare"]]] if "compare" in settings else []
    said += ["missing values are left out"] * (settings.get("missing", "error") != "error")
    computed = {**settings.get("compute", {}), **(settings.get("slice_expr") or {})}
    said += [f"{name} is {text}" for name, text in computed.items()]
    for name, sign, text in (each.partition("=") for each in settings.get("metrics", ())):
        direction = settings.get("better", {}).get(name)
        text = "a Python function" if text == _core.function_text else text.strip()
        said += [
            f"{name} is {text}" + (f", where {direction} is better" if direction else "")
        ] * len(sign)
    if said:
        yield "Conventions", "; ".join(said)
    yield "Made by", made_by(document)


def _files(given: Any) -> list[str]:
    return given if isinstance(given, list) else []


def _columns(settings: Any) -> Iterator[str]:
    for role, sources in settings["columns"].items():
        if role == "slice":
            sources = [['" x "'.join(names)] for names in sources]
        if names := [f'"{name}"' for names in sources for name in names if name]:
            yield f"{_ROLES.get(role, role)} {cells.listed(names, 12)}"

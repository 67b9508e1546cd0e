"""What a report opens with: its gates, the better model, its weak slices, and what to beware of."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from bulkmetrics._errors import counted
from bulkmetrics._render import cells, selection
from bulkmetrics._render.analysis_tables import FIT_CODES, chosen_value
from bulkmetrics._render.selection import Document, Record, having, overall
from bulkmetrics._render.shown_slices import notable_models
from bulkmetrics._render.table import omitted

_MAX_ALIKE = 5
# These warnings cast doubt on no number.
_HARMLESS = ("gpu_failed", "groups_resampled", "leave_one_out")


class Line(NamedTuple):
    kind: Literal["passed", "failed", "finding", "warning"]
    text: str


def lines(document: Document) -> list[Line]:
    found = [*_models(document), *_slices(document), *_findings(document)]

    return [
        *_gates(document),
        *(Line("finding", text) for text in found),
        *(Line("warning", f"warning: {each['message']}") for each in _main_warnings(document)),
    ]


def as_json(document: Document) -> dict[str, Any]:
    gates = document["gates"]
    return {
        "passed": all(gate["passed"] for gate in gates) if gates else None,
        "best_model": document["decisions"]["best_model"],
        "lines": [line.text for line in lines(document)],
    }


def other_warnings(document: Document) -> list[Record]:
    main = _main_warnings(document)
    return [each for each in document["warnings"] if each not in main]


def _main_warnings(document: Document) -> list[Record]:
    """The first of each kind that bears on the verdict."""
    first: dict[str, Record] = {}
    for warning in document["warnings"]:
        if _bears_on_verdict(document, warning):
            first.setdefault(warning["code"], warning)
    return list(first.values())


def _bears_on_verdict(document: Document, warning: Record) -> bool:
    if warning["code"] != "small_slices":
        return warning["code"] not in _HARMLESS
    is_weak = document["found_slices"] or having(document["findings"], code="weak_slice")
    return bool(
        is_weak or document["gaps"] or any("[" in each["condition"] for each in document["gates"])
    )


def _gates(document: Document) -> Iterator[Line]:
    gates = sorted(document["gates"], key=lambda gate: gate["passed"])
    if failed := len(having(gates, passed=False)):
        yield Line(
            "failed", f"FAILED: {counted(failed, 'gate')} failed, and {len(gates) - failed} passed"
        )
    elif gates:
        yield Line("passed", f"PASSED: {counted(len(gates), 'gate')} passed, and none failed")
    for gate in gates:
        kind: Literal["passed", "failed"] = "passed" if gate["passed"] else "failed"
        text = f"{kind} {gate['condition']}"
        if failures := gate["failures"]:
            text += f": {failures[0]}"
            text += f"; {counted(len(failures) - 1, 'more failure')}" if failures[1:] else ""
        if small := [cells.slice_name({"slice": each}) for each in gate["exempt"]]:
            text += f"; too small to judge: {cells.listed(small)}"
        yield Line(kind, text)


def _in_favour_of(model: str, comparison: Record) -> Record:
    """A comparison that involves the model, as that model minus the other."""
    if comparison["model"] == model:
        return comparison
    low, high = (None if comparison[end] is None else -comparison[end] for end in ("high", "low"))
    return {**comparison, "value": -comparison["value"], "low": low, "high": high}


def _lead(document: Document, best: Record, other: Record) -> Record | None:
    """The comparison of two entries of a leaderboard, as the first minus the second."""
    pair = {best["model"], other["model"]}
    between = [
        each for each in document["comparisons"] if {each["model"], each["baseline"]} == pair
    ]
    alike = selection.same_quantity(overall(between), best)
    is_known = alike and alike[0]["value"] is not None
    return _in_favour_of(best["model"], alike[0]) if is_known else None


def _differences(document: Document) -> list[Record]:
    return [document["comparisons"][place] for place in document["decisions"]["differences"]]


def _subject(document: Document, record: Record) -> str:
    return " of ".join(
        filter(None, [cells.quantity_name(record), cells.model_name(document, record)])
    )


def _threshold(document: Document) -> Iterator[str]:
    for record in having(overall(document["results"]), metric="threshold"):
        of_model = f" of {name}" if (name := cells.model_name(document, record)) else ""
        yield f"the best threshold{of_model} is {chosen_value(record)}"


def _without_ranks(document: Document) -> Iterator[str]:
    first = document["results"][0]
    name = _subject(document, first)
    ratios = having(
        overall(document["results"])[1:], metric="calibration_ratio", model=first["model"]
    )
    also = "".join(f", and calibration_ratio is {cells.with_interval(each)}" for each in ratios)
    yield f"overall, {name} is {cells.with_interval(first)}{also}"
    clear = _differences(document)
    if names := [f"{cells.quantity_name(each)} of {each['model']}" for each in clear]:
        yield f"clearly different from the baseline: {cells.listed(names)}"


def _models(document: Document) -> Iterator[str]:
    if document["analysis"] != "evaluation":
        yield from _threshold(document)
        return
    if len(ranked := selection.ranked(document, 2)) < 2:
        yield from _without_ranks(document)
        return
    best, second = ranked[:2]
    name, lead = cells.quantity_name(best), _lead(document, best, second)
    style = cells.style_of([cells.estimate(lead or best)])
    by = f"{name} is {best['value']:{style}} against {second['value']:{style}}"
    by += f" for {second['model']}" * (len(ranked) > 2)
    by += f", a difference of {cells.with_interval(lead)}" if lead else ""
    if rivals := document["decisions"]["rivals"]:
        yield f"{best['model']} cannot be told from {cells.listed(rivals)}: {by}"
    elif untested := document["decisions"]["untested"]:
        place = "level with" if second["rank"] == 1 else "ahead of"
        yield f"{best['model']} is {place} {cells.listed(untested)}, but that was not tested: {by}"
    elif len(ranked) > 2 and best["rank_high"] not in (None, 1):
        yield (
            f"{best['model']} beats each of the other {len(ranked) - 1} models head to head: {by}; "
            f"it could rank 1 to {best['rank_high']} only by the stricter test of all ranks at once"
        )
    else:
        beaten = second["model"] if len(ranked) == 2 else f"the other {len(ranked) - 1} models"
        yield f"{best['model']} is better than {beaten}: {by}"
    leads = []
    for each in _differences(document):
        other = each["baseline"] if each["model"] == best["model"] else each["model"]
        leads.append((other, cells.quantity_name(each), _in_favour_of(other, each)))
    for other, metric, difference in leads[:1]:
        also = [f"{model} by {name}" for model, name, _ in leads[1:]]
        yield (
            f"but {other} is better than {best['model']} by {metric}, "
            f"a difference of {cells.with_interval(difference)}"
        ) + (f"; so is {cells.listed(also)}" if also else "")


def _slices(document: Document) -> Iterator[str]:
    if found := document["found_slices"]:
        worst = found[0]
        style = cells.style_of([cells.estimate(worst)])
        name = worst["metric"]
        name += f" of {worst['model']} minus {worst['baseline']}" if worst["baseline"] else ""
        yield (
            f"found {counted(len(found), 'weak slice')}; in {cells.slice_name(worst)}, {name} is "
            f"{cells.with_interval(worst)} against {worst['rest']:{style}} elsewhere"
        )
    by_columns = defaultdict(list)
    asked = [gap for gap in document["gaps"] if not gap.get("for_gate")]
    for gap in selection.primary(asked) or asked:
        by_columns[gap["by"]].append(gap)
    for by, gaps in by_columns.items():
        clear = [_subject(document, gap) for gap in gaps if gap["low"]]
        if clear:
            names = f"{cells.listed(clear)}, out of {len(gaps):,}"
            yield f"gaps by {by} whose intervals exclude 0: {names}"
        elif any(gap["low"] is not None for gap in gaps):
            yield f"no gap by {by} has an interval that excludes 0"


def _findings(document: Document) -> list[str]:
    """The engine's findings, with alike ones together and the rule behind them last."""
    by_code = defaultdict(list)
    for finding in document["findings"]:
        if document["analysis"] != "validation_curve" or finding["code"] not in FIT_CODES:
            by_code[finding["code"]].append(finding)  # The curve's table shows the others.
    rules = [f"rule: {each['message']}" for each in by_code.pop("rule", [])]
    shown = []
    for alike in by_code.values():
        if document["analysis"] == "evaluation":
            shown.append(_in_one_line(document, alike))
        else:
            shown += [_located(document, each) for each in alike[:_MAX_ALIKE]]
            shown += omitted(len(alike), _MAX_ALIKE, "such findings")
    return shown + rules


def _located(document: Document, finding: Record) -> str:
    is_sliced = document["analysis"] == "drift" and finding["slice"]
    in_slice = cells.slice_name(finding) if is_sliced else ""
    where = ", ".join(filter(None, [cells.model_name(document, finding), in_slice]))
    return f"{where}: {finding['message']}" if where else str(finding["message"])


def _in_one_line(document: Document, alike: list[Record]) -> str:
    """Findings of one kind: that of the best model in full, and then where else it holds."""
    order = {
        name: place for place, name in enumerate(notable_models(document, len(document["models"])))
    }
    first, *others = sorted(alike, key=lambda each: order.get(each["model"], 0))
    if others and all(each["message"] == first["message"] for each in others):
        names = [each["model"] for each in (first, *others)]
        every = "any model" if first["code"] == "no_weak_slice" else "every model"
        return f"{first['message']}, for {cells.listed(names) if order.keys() - names else every}"
    models_by_slice = defaultdict(list)
    for each in others:
        models_by_slice[cells.slice_name(each)].append(cells.model_name(document, each))
    places = [
        f"{name} for {counted(len(models), 'model') if models[1:] else models[0]}"
        if any(models)
        else name
        for name, models in models_by_slice.items()
    ]
    more = f"; and {len(places) - _MAX_ALIKE} more" if places[_MAX_ALIKE:] else ""
    also = f"; likewise {'; '.join(places[:_MAX_ALIKE])}{more}" if places else ""
    return _located(document, first) + also

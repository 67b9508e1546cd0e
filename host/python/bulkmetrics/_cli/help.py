"""Groups the options by topic, for `--help` and for the manual's reference."""

from collections import defaultdict
from typing import Any

from typer.core import TyperCommand

OWN_TOPIC = "This command"  # It has the options that no other topic lists.
_TOPICS = {
    "Labels and models": "label score class_scores prediction value model task positive logits "
    "threshold classes class_axis ignore_label lower_is_better",
    "Metrics": "metrics better average gain relevant_from",
    "Slices and comparisons": "slices slice_expr macro_over compare gaps min_rows",
    "How rows belong together": "weight count cluster group time training_run fold repeat "
    "train_rows",
    "Intervals": "resamples confidence seed interval scheme condense keep_resamples",
    "Reading": "where compute missing labels_from id unmatched qrels columns encoding decimal",
    "Output and gates": "require format html all_rows curves bands figures config",
    "Resources": "device threads memory_limit scheduler progress",
}
TOPICS = {topic: names.split() for topic, names in _TOPICS.items()}


def topic_of(option: str) -> str:
    return next((topic for topic, names in TOPICS.items() if option in names), OWN_TOPIC)


class GroupedCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        order = [name for names in TOPICS.values() for name in names]
        lines: dict[str, list[tuple[str, str]]] = defaultdict(list)
        parameters = self.get_params(ctx)
        for each in sorted(
            parameters, key=lambda each: order.index(each.name) if each.name in order else -1
        ):
            topic = "Arguments" if each.param_type_name == "argument" else topic_of(str(each.name))
            lines["Help" if each.name == "help" else topic] += filter(
                None, [each.get_help_record(ctx)]
            )
        for topic in filter(lines.get, ("Arguments", OWN_TOPIC, *TOPICS, "Help")):
            with formatter.section(topic):
                formatter.write_dl(lines[topic])

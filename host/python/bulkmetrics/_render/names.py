"""Puts the user's own names in a report that is to be read: those of classes, and of a mean."""

import re
from typing import Any

_QUOTED = re.compile(r'(?<!fold )"([^"]*)"')
_MEAN = re.compile(r"(?:^|(?<=: ))mean(?= is | of | in )")


def with_users_names(document: dict[str, Any]) -> dict[str, Any]:
    return _with_name_of_mean(with_class_names(document))


def with_class_names(document: dict[str, Any]) -> dict[str, Any]:
    if not (names := document["settings"].get("class_names")):
        return document
    labels = names.keys() - {model["name"] for model in document["models"]}

    def in_words(quoted: re.Match[str]) -> str:
        return f'"{names[quoted[1]]}"' if quoted[1] in labels else quoted[0]

    def renamed(record: dict[str, Any]) -> dict[str, Any]:
        if "message" in record and record["code"] != "vanished_slices":
            return record | {"message": _QUOTED.sub(in_words, record["message"])}
        return (
            record | {"class": names[record["class"]]} if record.get("class") in names else record
        )

    classes = [names.get(label, label) for label in document["classes"]]
    return _each_record(document, renamed) | {"classes": classes}


def name_of_mean(document: dict[str, Any]) -> str:
    """A mean is called by its column, if all models' values come from the same one."""
    columns = {name for names in document["settings"]["columns"].get("value", ()) for name in names}
    for model in document["models"] if len(columns) > 1 else ():  # A long table was split by model.
        ending = re.compile(f" of ({re.escape(model['name'])}(, run .*)?|run .*)$")
        columns = {ending.sub("", name) for name in columns}
    return columns.pop() if len(columns) == 1 else ""


def _with_name_of_mean(document: dict[str, Any]) -> dict[str, Any]:
    name = name_of_mean(document)
    if name in ("", "value", *(record["metric"] for record in document["results"])):
        return document

    def renamed(record: dict[str, Any]) -> dict[str, Any]:
        if "message" in record:
            return record | {"message": _MEAN.sub(lambda _: name, record["message"])}
        return record | {"metric": name} if record.get("metric") == "mean" else record

    return _each_record(document, renamed)


def _each_record(document: dict[str, Any], change: Any) -> dict[str, Any]:
    return document | {
        key: [change(each) if isinstance(each, dict) else each for each in section]
        for key, section in document.items()
        if isinstance(section, list) and key != "vanished_slices"
    }

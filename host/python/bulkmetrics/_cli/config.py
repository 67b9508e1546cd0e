"""Reads a command's options from a TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from bulkmetrics._cli.flags import OutputOptions
from bulkmetrics._errors import InputError, suggestion
from bulkmetrics._io.reader import reading
from bulkmetrics._signatures import declarations


def read_config(path: str, options: type) -> dict[str, Any]:
    with reading(path):
        config = tomllib.loads(Path(path).expanduser().read_text(encoding="utf-8-sig"))
    declared = declarations(options) | declarations(OutputOptions)
    known = [name for name in declared if name not in ("config", "progress")]
    for name, value in config.items():
        if name not in known:
            raise InputError(f'there is no option "{name}" for {path}; {suggestion(name, known)}')
        kind = declared[name].type
        if kind in (bool, bool | None) and not isinstance(value, bool):
            raise InputError(f'in {path}, "{name}" takes true or false, without quotes')
        if kind in (str, str | None) and not isinstance(value, str):
            raise InputError(f'in {path}, "{name}" takes one text, in quotes')
    return config

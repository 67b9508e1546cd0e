"""Finds the files that paths, globs, folders and pipes stand for."""

import glob
import os
import re
import shutil
import sys
from pathlib import Path

from bulkmetrics._errors import InputError

_DATA_NAME = re.compile(
    r"[^.]*|.*\.(csv|tsv|txt|parquet|parq|pq|arrows?|feather|ipc|(nd)?jsonl?)(\.(gz|zstd?))?", re.I
)


def expand(path: str) -> list[str]:
    """Lists a folder's or a glob's files, less empty ones and markers such as _SUCCESS."""
    path = os.path.expanduser(path)
    if os.path.isfile(path):
        return [path]
    files = []
    for match in [path] if os.path.isdir(path) else sorted(glob.glob(path, recursive=True)):
        if os.path.isdir(match):
            inside = sorted(glob.glob("**", root_dir=match, recursive=True))
            files += [
                os.path.join(match, name)
                for name in inside
                if "/_" not in f"/{name}" and _DATA_NAME.fullmatch(os.path.basename(name))
            ]
        elif not os.path.basename(match).startswith("_") or os.path.basename(path).startswith("_"):
            files.append(match)
    files = [file for file in files if os.path.isfile(file) and os.path.getsize(file) > 0]
    if not files:
        raise InputError(f'no file with data matches "{path}"')
    return files


def is_pipe(path: str) -> bool:
    return path == "-" or (
        os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    )


def copy_pipe(path: str, copy: Path) -> None:
    """Saves a pipe, because typing the columns takes two passes and a pipe allows one."""
    with copy.open("wb") as target, sys.stdin.buffer if path == "-" else open(path, "rb") as pipe:
        shutil.copyfileobj(pipe, target)


def partition_names(files: list[str]) -> list[str]:
    """The names of the name=value folders that every file is in."""
    names = [re.findall(r"(?:^|/)([^/=]+)=[^/]*(?=/)", file) for file in files]
    return [name for name in dict.fromkeys(names[0]) if all(name in others for others in names)]

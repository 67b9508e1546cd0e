"""Finds the files that paths, globs, folders, pipes and URLs stand for."""

import fnmatch
import glob
import os
import re
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import unquote

from bulkmetrics._errors import InputError

_DATA_NAME = re.compile(
    r"(?!README$|LICENSE$)[^.]*|.*\.(csv|tsv|txt|parquet|parq|pq|arrows?|feather|ipc|(nd)?jsonl?)(\.(gz|zstd?|bz2|xz|lz4))?",
    re.I,
)
_EXTENSIONS = re.compile(r"\.[a-z]\w*(\.(gz|zstd?|bz2|xz|lz4))?$", re.I)
_URL = re.compile(r"(?P<scheme>[a-z][a-z0-9]+://)([^/@]*@)?(?P<path>[^?]*)")


@dataclass(frozen=True)
class File:
    title: str
    path: str
    system: Any = None  # This is one of pyarrow's file systems, unless the file is local.
    is_stream: bool = False  # A pipe or a download can be read only once, from its start.
    constants: dict[str, str | None] = field(default_factory=dict)  # Its path gives these columns.
    rows: range | None = None  # Only these rows of a Parquet file are read.
    is_empty: bool = False  # It has no bytes, so it is not read.


def paths_of(data: Any) -> list[str | File] | None:
    """The paths that `data` stands for, or None if it is a table."""
    parts = data if isinstance(data, list | tuple) and data else [data]
    if not all(isinstance(part, str | os.PathLike | File) for part in parts):
        return None
    return [part if isinstance(part, File) else os.fspath(part) for part in parts]


def title_of(path: str) -> str:
    """Reports and messages show a URL without its credentials and its query."""
    return url["scheme"] + url["path"] if (url := _URL.match(path)) else path


def find_files(paths: list[str | File], with_empty: bool = False) -> list[File]:
    """Lists each file once, however many of the paths lead to it."""
    if found := [path for path in paths if isinstance(path, File)]:
        return found
    unique = {_identity(file): file for path in paths for file in _expand(str(path))}
    files = list(unique.values())
    folders = [dict(re.findall(r"(?:^|/)([^/=]+)=([^/]*)(?=/)", file.title)) for file in files]
    shared = [name for name in folders[0] if all(name in others for others in folders)]
    return [
        replace(file, constants={"filename": short} | {key: _value(own[key]) for key in shared})
        for file, own, short in zip(files, folders, _short_names(files), strict=True)
        if with_empty or not file.is_empty
    ]


def _identity(file: File) -> Any:
    if file.system or file.is_stream:
        return file.path
    return os.path.realpath(file.path)


def _value(text: str) -> str | None:
    return None if text == "__HIVE_DEFAULT_PARTITION__" else unquote(text)


def _short_names(files: list[File]) -> list[str]:
    """The names without folder and extension, or as much of the paths as tells them apart."""
    paths = [_EXTENSIONS.sub("", file.title).split("/") for file in files]
    for parts in range(1, max(map(len, paths)) + 1):
        names = ["/".join(path[-parts:]) for path in paths]
        if len(set(names)) == len(files):
            return names
    return [file.title for file in files]


def _expand(path: str) -> list[File]:
    """Lists a folder's or a glob's files, less markers such as _SUCCESS."""
    url = _URL.match(path)
    if url and url["scheme"] in ("http://", "https://"):
        return [File(title_of(path), path, is_stream=True)]
    if url and url["scheme"] != "file://":
        files = _remote_files(path, url["scheme"])
    else:
        path = os.path.expanduser(unquote(url["path"]) if url else path)
        files = _local_files(path)
    kinds = {os.path.splitext(file.title)[1] for file in files if not file.is_empty}
    if not kinds:
        raise InputError(f'no file with data matches "{title_of(path)}"')
    return [file for file in files if os.path.splitext(file.title)[1] in kinds]


def _is_data(path: str) -> bool:
    """Judges a file by its path within the folder that was asked for."""
    return not re.search(r"(^|/)[_.]", path) and bool(_DATA_NAME.fullmatch(os.path.basename(path)))


def _is_marker(match: str, pattern: str) -> bool:
    """Whether a wildcard led to a name that starts with _ or a dot."""
    asked = [part for part in pattern.split("/") if part.startswith(("_", "."))]
    marked = (part for part in match.split("/") if part.startswith(("_", ".")))
    return not all(any(fnmatch.fnmatchcase(part, each) for each in asked) for part in marked)


def _local_files(path: str) -> list[File]:
    if path == "-":
        return [File("standard input", path, is_stream=True)]
    if os.path.exists(path) and not os.path.isdir(path):
        return [File(path, os.path.abspath(path), is_stream=not os.path.isfile(path))]
    names = []
    matches = (each for each in glob.iglob(path, recursive=True) if not _is_marker(each, path))
    for match in [path] if os.path.isdir(path) else sorted(matches):
        if os.path.isdir(match):
            inside = sorted(glob.glob("**", root_dir=match, recursive=True))
            names += [os.path.join(match, name) for name in filter(_is_data, inside)]
        else:
            names.append(match)
    return [
        File(name, os.path.abspath(name), is_empty=not os.path.getsize(name))
        for name in filter(os.path.isfile, names)
    ]


def _remote_files(url: str, scheme: str) -> list[File]:
    from pyarrow import ArrowException, fs

    try:
        system, path = fs.FileSystem.from_uri(url)
        is_glob = "*" in path
        if not is_glob and system.get_file_info(path).is_file:
            return [File(scheme + path, path, system)]
        folder = path.partition("*")[0].rpartition("/")[0] if is_glob else path.rstrip("/")
        listed = system.get_file_info(fs.FileSelector(folder, allow_not_found=True, recursive=True))
    except (ArrowException, OSError) as error:
        # An error about the address would repeat it, and with it any key that it holds.
        account = str(error).replace(url, title_of(url))
        raise InputError(f"cannot read {title_of(url)}: {account}") from None

    def is_wanted(name: str) -> bool:
        if not is_glob:
            return _is_data(name[len(folder) + 1 :])
        is_as_deep = "**" in path or name.count("/") == path.count("/")
        matches = fnmatch.fnmatchcase(name, path.replace("**/", "*"))
        return is_as_deep and matches and not _is_marker(name, path)

    sizes = {each.path: each.size for each in listed if each.is_file}
    return [
        File(scheme + name, name, system, is_empty=not sizes[name])
        for name in filter(is_wanted, sorted(sizes))
    ]

"""Finds the files that paths, globs, folders, pipes and URLs stand for."""

import fnmatch
import glob
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import unquote

from bulkmetrics._errors import InputError, quoted
from bulkmetrics._io.lakehouse import is_delta_table, refuse_parts_of_tables

_PACKED = r"(\.(gz|zstd?|bz2|xz|lz4))?$"
_DATA = r"csv|tsv|txt|parquet|parq|pq|arrows?|feather|ipc|(nd)?jsonl?|eval"
_NO_DATA = (
    r"md|rst|tex|pdf|html?|png|jpe?g|gif|svg|pyc?|ipynb|sh|r|sql|log|err|ya?ml|toml|ini|cfg|lock|"
    r"crc|md5|sha\d*|tmp|tfevents\..*"
)
_MODEL_NAME = re.compile(r".*\.(pth?|ckpt|bin|onnx|safetensors|joblib|pkl|pickle)$", re.I)
_DATA_NAME = re.compile(rf"([^.]*|.*\.({_DATA})){_PACKED}", re.I)
_OTHER_NAME = re.compile(
    rf"(Thumbs\.db|README(\.txt)?|LICENSE(\.txt)?|.*\.({_NO_DATA})){_PACKED}", re.I
)
_EXTENSIONS = re.compile(rf"\.[a-z]\w*{_PACKED}", re.I)
# A colon that starts no port starts a password, which may hold any character.
_URL = re.compile(
    r"(?P<scheme>[a-z][a-z0-9]+://)((?P<login>[^/?#\[]*:(?!\d+(/|$)).*|[^/?#]*)@)?(?P<path>[^?#]*)",
    re.I | re.S,
)


@dataclass(frozen=True)
class File:
    title: str
    path: str
    system: Any = None  # This is one of pyarrow's file systems, unless the file is local.
    is_stream: bool = False  # A pipe or a download can be read only once, from its start.
    constants: dict[str, str | None] = field(default_factory=dict)  # Its path gives these columns.
    rows: range | None = None  # Only these rows of a Parquet file are read.
    is_empty: bool = False  # It has nothing to evaluate, so it is not read.
    is_delta: bool = False  # It is the folder of a Delta table.
    is_alone: bool = True  # The data has no other file.


def paths_of(data: Any) -> list[str | File] | None:
    """The paths that `data` stands for, or None if it is a table."""
    parts = data if isinstance(data, list | tuple) and data else [data]
    if not all(isinstance(part, str | os.PathLike | File) for part in parts):
        return None
    return [part if isinstance(part, File) else os.fspath(part) for part in parts]


def title_of(path: str) -> str:
    """Reports and messages show a URL without its credentials and its query."""
    return url["scheme"] + url["path"] if (url := _URL.match(path)) else path


def find_files(paths: Sequence[str | File], any_extension: bool = False) -> list[File]:
    """Lists each file once, however many of the paths lead to it."""
    if found := [path for path in paths if isinstance(path, File)]:
        return found
    listed = (file for path in paths for file in _expand(str(path), any_extension))
    files = list({_identity(file): file for file in listed}.values())
    keys = [dict(re.findall(r"(?:^|/)([^/=]+)=([^/]*)(?=/)", file.title)) for file in files]
    shared = [name for name in keys[0] if all(name in others for others in keys)]
    stems = [_EXTENSIONS.sub("", file.title) for file in files]
    stems = stems if len(set(stems)) == len(files) else [file.title for file in files]
    folders = [os.path.dirname(file.title if file.is_stream else file.path) for file in files]
    return [
        replace(
            file,
            constants={"filename": name, "folder": folder}
            | {unquote(key): _value(own[key]) for key in shared},
            is_alone=len(files) == 1,
        )
        for file, own, name, folder in zip(
            files, keys, _shortened(stems), _shortened(folders), strict=True
        )
    ]


def _identity(file: File) -> Any:
    if file.system or file.is_stream:
        return file.path
    return os.path.realpath(file.path)


def _value(text: str) -> str | None:
    return None if text == "__HIVE_DEFAULT_PARTITION__" else unquote(text)


def _shortened(paths: list[str]) -> list[str]:
    """The paths' last parts, or as many of those as tell the paths apart."""
    parts = 1
    while len(set(names := ["/".join(p.split("/")[-parts:]) for p in paths])) < len(set(paths)):
        parts += 1
    return names


def _expand(path: str, any_extension: bool) -> list[File]:
    """Lists a folder's or a glob's files, less markers such as _SUCCESS."""
    url = _URL.match(path)
    if url and re.search("[/?#]", url["login"] or ""):
        raise InputError(
            "the login in a URL has a /, ? or #, so its host is in doubt",
            "write those as %2F, %3F and %23",
        )
    if url and url["scheme"].lower() in ("http://", "https://"):
        return [File(title_of(path), path, is_stream=True)]
    if url and url["scheme"] != "file://":
        files = _remote_files(path, url["scheme"], any_extension)
    else:
        path = os.path.expanduser(unquote(url["path"]) if url else path)
        files = _local_files(path, any_extension)
    kinds = {os.path.splitext(file.title)[1] for file in files if not file.is_empty}
    if not kinds:
        raise InputError(f'no file with data matches "{title_of(path)}"')
    refuse_parts_of_tables([file.path for file in files if not file.is_stream], files[0].system)
    # An empty file without an extension is a marker, unless the data's files have none either.
    return [file for file in files if "" in kinds or os.path.splitext(file.title)[1]]


def _data_among(names: list[str], folder: str, any_extension: bool) -> list[str]:
    """Judges files by their paths within a folder. One that may or may not be data is refused."""
    names = [name for name in names if not re.search(r"(^|/)[_.]", name)]
    names = [name for name in names if not _OTHER_NAME.match(os.path.basename(name))]
    names = [name for name in names if any_extension or not _MODEL_NAME.match(name)]
    unknown = [name for name in names if not _DATA_NAME.match(os.path.basename(name))]
    if unknown and not any_extension:
        usual = os.path.splitext(min(names, key=unknown.__contains__))[1]
        raise InputError(
            f'"{folder}" has {quoted(unknown, 3)}, which may or may not be data',
            f"pass a glob of the files to read, such as {os.path.join(folder, '*' + usual)}",
        )
    return names


def _is_marker(match: str, pattern: str) -> bool:
    """Whether a wildcard led to a name that starts with _ or a dot."""
    asked = [part for part in pattern.split("/") if part.startswith(("_", "."))]
    marked = (part for part in match.split("/") if part.startswith(("_", ".")))
    return not all(any(fnmatch.fnmatchcase(part, each) for each in asked) for part in marked)


def _local_files(path: str, any_extension: bool) -> list[File]:
    if path == "-":
        return [File("standard input", path, is_stream=True)]
    if is_delta_table(path):
        return [File(os.path.normpath(path), os.path.abspath(path), is_delta=True)]
    if os.path.exists(path) and not os.path.isdir(path):
        return [File(path, os.path.abspath(path), is_stream=not os.path.isfile(path))]
    names = []
    matches = (each for each in glob.iglob(path, recursive=True) if not _is_marker(each, path))
    for match in [path] if os.path.isdir(path) else sorted(matches):
        if os.path.isdir(match):
            inside = sorted(glob.glob("**", root_dir=match, recursive=True))
            inside = [name for name in inside if os.path.isfile(os.path.join(match, name))]
            names += [os.path.join(match, n) for n in _data_among(inside, match, any_extension)]
        elif (os.path.isfile(match) and os.path.getsize(match)) or not _OTHER_NAME.match(
            os.path.basename(match)
        ):
            names.append(match)
    return [
        File(name, os.path.abspath(name), is_empty=not os.path.getsize(name))
        for name in filter(os.path.isfile, names)
    ]


def _remote_files(url: str, scheme: str, any_extension: bool) -> list[File]:
    from pyarrow import ArrowException, fs

    try:
        system, path = fs.FileSystem.from_uri(url)
        is_glob = "*" in path
        if not is_glob and system.get_file_info(path).is_file:
            return [File(scheme + path, path, system)]
        if not is_glob and is_delta_table(path, system):
            return [File(scheme + path, path, system, is_delta=True)]
        folder = path.partition("*")[0].rpartition("/")[0] if is_glob else path.rstrip("/")
        listed = system.get_file_info(fs.FileSelector(folder, allow_not_found=True, recursive=True))
    except (ArrowException, OSError) as error:
        # An error about the address may repeat any part of it.
        account = re.sub(r"\w+://.*", title_of(url), str(error))
        raise InputError(f"cannot read {title_of(url)}: {account}") from None

    def matches(name: str) -> bool:
        is_as_deep = "**" in path or name.count("/") == path.count("/")
        is_like = fnmatch.fnmatchcase(name, path.replace("**/", "*"))
        return is_as_deep and is_like and not _is_marker(name, path)

    sizes = {each.path: each.size for each in listed if each.is_file}
    if is_glob:
        names = list(filter(matches, sorted(sizes)))
    else:
        inside = [name[len(folder) + 1 :] for name in sorted(sizes)]
        names = [f"{folder}/{name}" for name in _data_among(inside, scheme + folder, any_extension)]
    return [File(scheme + name, name, system, is_empty=not sizes[name]) for name in names]

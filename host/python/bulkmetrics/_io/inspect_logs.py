"""Inspect's logs: a JSON document, or an .eval archive with a document for each sample."""

import hashlib
import json
import re
import struct
import zipfile
import zlib
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bulkmetrics._errors import InputError
from bulkmetrics._io.json_files import JsonReader
from bulkmetrics._io.options import ReadOptions
from bulkmetrics._io.paths import File
from bulkmetrics._io.reader import Field, name_key, reading
from bulkmetrics._io.streams import BLOCK_LETTERS, open_bytes, open_stream, open_text

Record = dict[str, Any]
START_BYTES = 64
_START = re.compile(rb'\s*\{\s*"version": ?\d+,\s*"(status|eval|samples)"')
_TRANSCRIPT = ("events", "messages", "attachments", "store", "timelines", "events_data")
# Inspect's own numbers for correct, incorrect, partly correct, no answer and so on.
_GRADES = {"c": 1, "i": 0, "p": 0.5, "n": 0, "yes": 1, "no": 0}
_ZSTANDARD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")  # It ends in the lengths of the two fields that follow.


def is_log(file: File, start: bytes | None = None) -> bool:
    if start is None and file.title.endswith(".json") and not file.is_stream:
        with reading(file.title):
            start = open_stream(file).read(START_BYTES)
    return file.title.endswith(".eval") or bool(_START.match(start or b""))


def described(file: File) -> File:
    """Gives the file its model, its task and its number of epochs."""
    if file.is_stream:
        raise InputError(f"{file.title} is a log of Inspect, which is read twice", "save it first")
    with reading(file.title):
        header, epochs, _ = _opened(file)
    if (status := header.get("status", "success")) != "success":
        raise InputError(
            f'the status of {file.title} is "{status}", so it lacks samples',
            "finish it with inspect eval-retry, and remove this log",
        )
    if not epochs:
        raise InputError(f"{file.title} has no samples", "run it without --no-log-samples")
    named = {name: header.get("eval", {}).get(name, name) for name in ("model", "task")}
    return replace(file, constants=named | {"epochs": str(epochs)} | file.constants)


def _opened(file: File) -> tuple[Record, int, Iterator[Record]]:
    """The header, the number of epochs and the samples."""
    if open_stream(file).read(2) != b"PK":
        with open_text(file, "utf-8") as text:
            log = json.loads(text.lines(-1))
        samples = log.get("samples") or []
        return log, max((each["epoch"] for each in samples), default=0), iter(samples)
    archive = zipfile.ZipFile(open_bytes(file))
    # A sample that was tried again is there twice, and its name leads to the later one.
    names = dict.fromkeys(archive.namelist())
    epochs = {name: re.fullmatch(r"samples/.*_epoch_(\d+)\.json", name, re.S) for name in names}
    found = {name: int(match[1]) for name, match in epochs.items() if match}
    is_finished = "header.json" in names
    header = _member(file, archive, "header.json") if is_finished else {"status": "started"}
    return header, max(found.values(), default=0), (_member(file, archive, n) for n in found)


def _member(file: File, archive: zipfile.ZipFile, name: str) -> Any:
    """Inspect packs with Zstandard, which `zipfile` lacks before Python 3.14."""
    info = archive.getinfo(name)
    if info.compress_type != _ZSTANDARD:
        return json.loads(archive.read(name))
    with open_bytes(file) as source:
        source.seek(info.header_offset)
        source.seek(sum(_LOCAL_HEADER.unpack(source.read(_LOCAL_HEADER.size))), 1)
        packed = pa.BufferReader(source.read(info.compress_size))
    text = pa.CompressedInputStream(packed, "zstd").read()
    if zlib.crc32(text) != info.CRC:
        raise zipfile.BadZipFile(f"{name} fails its checksum")
    return json.loads(text)


class InspectReader(JsonReader):
    """Each sample is a record. Each scorer's value is also a column of that scorer's name."""

    def __init__(self, file: File, wanted: Collection[str], options: ReadOptions) -> None:
        if "epochs" not in file.constants:
            raise InputError(
                f"{file.title} is a log of Inspect",
                "give it to evaluate or find_slices as a file, with no other kind of data",
            )
        outermost = {name_key(name.partition(".")[0]) for name in wanted}
        self._unused = set(_TRANSCRIPT) - outermost
        super().__init__(file, "{}\n{}", wanted, options)

    def _blocks(self, first_letters: int) -> Iterator[str]:
        block = ""
        for sample in _opened(self._file)[2]:
            block += json.dumps(self._record(sample)) + "\n"
            if len(block) > BLOCK_LETTERS:
                yield block
                block = ""
        yield block

    def _record(self, sample: Record) -> Record:
        values = {name: score.get("value") for name, score in (sample.get("scores") or {}).items()}
        values = {name: _GRADES.get(str(each).lower(), each) for name, each in values.items()}
        asked = sample.get("input")
        asked = [each.get("content") for each in asked] if isinstance(asked, list) else asked
        # Choices may be shuffled, and the target's letter with them.
        content = [asked, sorted(sample.get("choices") or []) or sample.get("target")]
        added = {
            "problem": f"{self._file.constants['task']}/{sample['id']}",
            "doc_hash": hashlib.sha256(json.dumps(content).encode()).hexdigest(),
        }
        if len(values) == 1 and not any(isinstance(each, dict) for each in values.values()):
            (added["acc"],) = values.values()
        return added | values | {key: sample[key] for key in sample if key not in self._unused}

    def _parse(self, block: str, line: int, expression: str, fields: list[Field]) -> list[Any]:
        columns = super()._parse(block, line, expression, fields)
        words, numbers = pa.array(_GRADES), pa.array(map(str, _GRADES.values()), pa.large_string())
        for place, field in enumerate(fields):
            if field.is_number and not field.is_nested and field.path[0] != "metadata":
                grades = numbers.take(pc.index_in(pc.ascii_lower(columns[place]), words))
                columns[place] = pc.coalesce(grades, columns[place])
        return columns

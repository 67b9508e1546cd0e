"""Opens a file as bytes, or as text. Lengths and checksums are checked as it is read."""

import codecs
import io
import lzma
import shutil
import ssl
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from bulkmetrics._errors import InputError
from bulkmetrics._io.paths import File

BLOCK_LETTERS = 1 << 22
_HEAD_LETTERS = 1 << 18
_BUFFER_BYTES = 1 << 21  # Each read of a remote file is a request, so reads must be large.
_TIMEOUT = 60  # A web server may be silent for this many seconds.


class _XzStreams(io.RawIOBase):
    """Python's own reader ends in silence at padding, or at a later stream that is damaged."""

    def __init__(self, packed: Any) -> None:
        self._packed, self._stream = packed, lzma.LZMADecompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            more = self._stream.unused_data
            if self._stream.eof or self._stream.needs_input:
                while not more.strip(b"\0") and (following := self._packed.read(_BUFFER_BYTES)):
                    more += following
            if self._stream.eof:
                if not (more := more.lstrip(b"\0")):
                    return 0
                self._stream = lzma.LZMADecompressor()
            elif self._stream.needs_input and not more:
                raise EOFError("it ends before its last stream does")
            if unpacked := self._stream.decompress(more, len(buffer)):
                buffer[: len(unpacked)] = unpacked
                return len(unpacked)


_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": partial(pa.CompressedInputStream, compression="gzip"),
    b"\x28\xb5\x2f\xfd": partial(pa.CompressedInputStream, compression="zstd"),
    b"\x50\x2a\x4d\x18": partial(pa.CompressedInputStream, compression="zstd"),  # From pzstd.
    b"\x04\x22\x4d\x18": partial(pa.CompressedInputStream, compression="lz4"),
    b"\xfd7zXZ": lambda packed: io.BufferedReader(_XzStreams(packed), _BUFFER_BYTES),
    **{b"BZh%d1AY" % n: partial(pa.CompressedInputStream, compression="bz2") for n in range(1, 10)},
}


def saved(file: File, scratch: Path) -> File:
    """Copies a pipe or a download to disk, as telling its format and reading it take two looks."""
    with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as copy:
        if file.path.lower().startswith(("http://", "https://")):
            copy.writelines(_download(file))
        else:
            with sys.stdin.buffer if file.path == "-" else open(file.path, "rb") as source:
                shutil.copyfileobj(source, copy)
    return replace(file, path=copy.name, is_stream=False)


def _download(file: File) -> Iterator[bytes]:
    """The library's messages quote the URL with its secrets, so only their kind is passed on."""
    import requests

    trusted = ssl.get_default_verify_paths().cafile or True
    try:
        with requests.get(file.path, stream=True, timeout=_TIMEOUT, verify=trusted) as reply:
            reason = f"the server answered {reply.status_code}"
            if reply.status_code == requests.codes.ok:
                yield from reply.iter_content(_BUFFER_BYTES)
                return
    except requests.exceptions.ChunkedEncodingError:
        reason = "the download ended early"
    except (requests.RequestException, ValueError) as error:
        reason = f"the request failed with {type(error).__name__}"
    raise InputError(f"cannot read {file.title}: {reason}")


def open_bytes(file: File) -> pa.NativeFile:
    return file.system.open_input_file(file.path) if file.system else pa.OSFile(file.path)


def open_stream(file: File) -> pa.NativeFile:
    """The bytes as they are stored, for reading from the start without seeking."""
    return file.system.open_input_stream(file.path, None) if file.system else open_bytes(file)


class Text:
    """A file's text, in which every line ends with a line feed alone."""

    def __init__(self, stream: io.TextIOWrapper) -> None:
        self._stream = stream

    def lines(self, letters: int = _HEAD_LETTERS) -> str:
        """The next whole lines, which hold at least so many letters unless the file ends."""
        text = self._stream.read(letters) + self._stream.readline()
        return text + "\n" if text and not text.endswith("\n") else text

    def skip(self, lines: int) -> None:
        for _ in range(lines):
            self._stream.readline()


@contextmanager
def open_text(file: File, encoding: str) -> Iterator[Text]:
    try:
        codec = codecs.lookup(encoding).name
        "".encode(codec)  # This refuses a codec that is not one of text, such as base64.
    except LookupError:
        raise InputError(f'there is no encoding "{encoding}"', "check `encoding`") from None
    start = open_stream(file).read(8)
    unpack = next((each for mark, each in _UNPACKERS.items() if start.startswith(mark)), None)
    with pa.BufferedInputStream(open_stream(file), _BUFFER_BYTES) as raw:
        stream = unpack(raw) if unpack else raw
        try:
            yield Text(io.TextIOWrapper(stream, "utf-8-sig" if codec == "utf-8" else codec))
        except UnicodeError:
            raise not_text(file, encoding) from None


def not_text(file: File, encoding: str) -> InputError:
    return InputError(
        f"{file.title} is not {encoding} text",
        "name its encoding, as in `encoding=cp1252` or `encoding=utf-16`",
    )

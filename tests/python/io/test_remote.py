"""Files on a web server and in object stores, which a server on this machine stands in for."""

import json
import re
import subprocess
import sys
import traceback
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet
import pytest

import bulkmetrics as bm


def parquet_of(**columns):
    stream = pa.BufferOutputStream()
    pa.parquet.write_table(pa.table(columns), stream)
    return stream.getvalue().to_pybytes()


FILES = {
    "all.csv": b"y,s\n1,0.9\n0,0.8\n1,0.75\n0,0.1\n",
    "parts/day=1/a.parquet": parquet_of(y=[1, 0], s=[0.9, 0.8]),
    "parts/day=2/a.parquet": parquet_of(y=[1, 0], s=[0.75, 0.1]),
    "parts/_SUCCESS": b"done",
}


class Store(BaseHTTPRequestHandler):
    """Serves the files of one bucket, with as much of S3's and GCS's protocols as reading takes."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        url = urlsplit(self.path)
        query = parse_qs(url.query)
        name = re.sub(r"^/(storage/v1/b/bucket/o|bucket)/?", "", unquote(url.path))
        if "list-type" in query:
            prefix = query.get("prefix", [""])[0]
            listed = [key for key in FILES if key.startswith(prefix)]
            entries = (
                f"<Contents><Key>{key}</Key><Size>{len(FILES[key])}</Size></Contents>"
                for key in listed
            )
            body = f"<KeyCount>{len(listed)}</KeyCount>{''.join(entries)}"
            self.answer(200, f"<ListBucketResult>{body}</ListBucketResult>".encode())
        elif name == "private.csv":
            is_known = (
                self.headers["Authorization"] == "Basic " + b64encode(b"ann:se/cret").decode()
            )
            self.answer(200 if is_known else 401, FILES["all.csv"])
        elif name == "cut.csv":
            self.close_connection = True
            self.answer(200, FILES["all.csv"][:-6], {"Content-Length": len(FILES["all.csv"])})
        elif name not in FILES:
            self.answer(404, b"")
        elif url.path.startswith("/storage") and "alt" not in query:
            about = {"bucket": "bucket", "name": name, "size": len(FILES[name]), "generation": 1}
            self.answer(200, json.dumps(about).encode())
        elif wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            first, size = int(wanted[1]), len(FILES[name])
            part = FILES[name][first : int(wanted[2] or size) + 1]
            self.answer(
                206, part, {"Content-Range": f"bytes {first}-{first + len(part) - 1}/{size}"}
            )
        else:
            self.answer(200, FILES[name])

    do_HEAD = do_GET

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "127.0.0.1")
    # The server has a process of its own, because pyarrow holds the GIL in some of its requests.
    with subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE) as server:
        yield f"127.0.0.1:{int(server.stdout.readline())}"
        server.kill()


def evaluate(url, **arguments):
    return bm.evaluate(url, label="y", score="s", resamples=0, **arguments)


def test_a_web_server(host):
    report = evaluate(f"http://{host}/bucket/all.csv?signature=secret")
    assert report.get("roc_auc").value == 0.75
    assert "secret" not in report.to_json()
    for name, message in (("none.csv", "404"), ("cut.csv", "ended early")):
        with pytest.raises(bm.InputError, match=message):
            evaluate(f"http://{host}/bucket/{name}")


def test_a_login_goes_to_the_server_alone(host):
    assert "cret" not in evaluate(f"http://ann:se%2Fcret@{host}/bucket/private.csv").to_json()


@pytest.mark.parametrize(
    "url",
    [
        "http://ann:secret@{}/bucket/private.csv",
        "HTTP://ann:a@secret@{}/bucket/none.csv",
        "http://{}/bucket/no such.csv?key=secret",
        "http://{}/bucket/none.csv#secret",
        "http://{}/bucket/cut.csv?key=secret",
        "http://{}0000/bucket/all.csv?key=secret",
        "http://127.0.0.1:a/secret@{}/bucket/all.csv",
        "s3://key:a/secret@bucket/all.csv?scheme=http&endpoint_override={}",
    ],
)
def test_no_message_holds_a_secret(host, url):
    with pytest.raises(bm.InputError) as raised:
        evaluate(url.format(host))
    assert "secret" not in "".join(traceback.format_exception(raised.value, limit=0))


@pytest.mark.parametrize("path", ["all.csv", "parts", "parts/*/*.parquet"])
def test_s3(host, path):
    url = f"s3://key:secret@bucket/{path}?region=none&scheme=http&endpoint_override={host}"
    report = evaluate(url, slices=None if path == "all.csv" else "day")
    assert report.get("roc_auc").value == 0.75
    assert "secret" not in report.to_json()
    with pytest.raises(bm.InputError, match=r'no file with data matches "s3://bucket/no'):
        evaluate(url.replace("bucket/", "bucket/no"))


@pytest.mark.parametrize(("path", "value"), [("all.csv", 0.75), ("parts/day=1/a.parquet", 1)])
def test_gcs(host, path, value):
    url = f"gs://anonymous@bucket/{path}?scheme=http&endpoint_override={host}&retry_limit_seconds=2"
    assert evaluate(url).get("roc_auc").value == value


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), Store) as store:
        print(store.server_port, flush=True)
        store.serve_forever()

"""Files as people save them give the clean file's result, or a message that names the cause."""

import bz2
import gzip
import json
import lzma
import os
import signal
import threading

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

import bulkmetrics as bm

CLEAN = "y,s,town\n1,0.9,a\n0,0.8,a\n1,0.75,b\n0,0.1,b\n"
TABLE = pa.table({"y": [1, 0, 1, 0], "s": [0.9, 0.8, 0.75, 0.1], "town": list("aabb")})


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def evaluate(content=None, path="preds.csv", **arguments):
        if content is not None:
            (tmp_path / path).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        return bm.evaluate(path, **({"label": "y", "score": "s", "resamples": 0} | arguments))

    return evaluate


def outline(report):
    return [
        (result.slice, result.rows, result.value)
        for result in report.results
        if result.metric == "roc_auc"
    ]


WANTED = [({}, 4, 0.75), ({"town": "a"}, 2, 1), ({"town": "b"}, 2, 1)]
VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'y,s,town\n1,"0,9",a\n0,"0,8",a\n1,"0,75",b\n0,"0,1",b\n',
    "title": "Scores, final; y\n\nmade on Monday,,\n" + CLEAN,
    "title of two lines in one cell": '"Scores\nof Monday",,\n' + CLEAN,
    "blank rows": CLEAN.replace("a\n1", "a\n\n,,\n1") + "\n\n",
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "spaces and case": CLEAN.replace(",", " , ").replace("y , s , town", " Y , S , Town "),
    "true and false": "y,s,town\nTRUE,0.9,a\nfalse,0.8,a\n True,0.75,b\nFalse ,0.1,b\n",
    "labels as floats": CLEAN.replace("\n1,", "\n1.0,", 1).replace("\n0,", "\n0.0,"),
    "unnamed and repeated columns": ",y,s,town,x,x\n"
    + "".join(f"7,{line},,\n" for line in CLEAN.splitlines()[1:]),
    "a line of spaces": CLEAN.replace("a\n1", "a\n  \n1"),
    "files joined end to end": CLEAN.replace("a\n1", "a\ny,s,town\n1"),
    "no last line break": CLEAN.rstrip(),
    "title with an open quote": 'Scores,"final\n' + CLEAN,
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).replace("b\n", "b\r", 1),
    "aligned with spaces": " " + CLEAN.replace(",", "  \t ").replace("\n", " \n  "),
    "numpy's header": "# " + CLEAN.replace(",", " "),
    "r's write.table": '"y" "s" "town"\n"1" 1 0.9 "a"\n"2" 0 0.8 "a"\n'
    '"3" 1 0.75 "b"\n"4" 0 0.1 "b"\n',
    "rows that end in a delimiter": CLEAN.replace("a\n", "a,\n").replace("b\n", "b,\n"),
    "spaces around quotes": CLEAN.replace(",a", ', "a" '),
    "other columns with odd quotes": 'y,s,town,t\n1,0.9,a,"\\"x\\", y"\n0,0.8,a,5" wide\n'
    '1,0.75,b,"C:\\"\n0,0.1,b,"two\n\nlines ""z"""\n',
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "json array": json.dumps(TABLE.to_pylist()),
    "indented json": json.dumps(TABLE.to_pylist(), indent=2),
    "gzip": gzip.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "json lines": "\n".join(map(json.dumps, TABLE.to_pylist())),
    "json of mixed types": "\n".join(map(json.dumps, TABLE.to_pylist())).replace("0.8", '"0.8"'),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variants(read, name):
    assert outline(read(VARIANTS[name], slices="town")) == WANTED


def test_binary_formats_globs_and_partitions(read, tmp_path):
    pa.feather.write_feather(TABLE, "t.arrow")
    with pa.ipc.new_stream("t.arrows", TABLE.schema) as stream:
        stream.write(TABLE)
    pa.parquet.write_table(TABLE, "it's [1].parquet")
    pa.parquet.write_to_dataset(TABLE, "parts", partition_cols=["town"])
    (tmp_path / "parts" / "_SUCCESS").touch()
    (tmp_path / "day1.csv").write_text("y,s,town\n1,0.9,a\n0,0.8,a\n")
    (tmp_path / "day2.csv").write_text("Town;S;y\nb;0,75;1\nb;0,1;0\n".replace(",", "."))
    for path in (
        "t.arrow",
        "t.arrows",
        "it's [1].parquet",
        "parts",
        "parts/*/*.parquet",
        "day*.csv",
        ["day1.csv", "day?.csv"],
    ):
        assert outline(read(path=path, slices="town")) == WANTED, path


def test_other_encodings_need_the_option(read):
    for encoding in ("latin-1", "utf-16"):
        content = CLEAN.replace(",a", ",é").encode(encoding)
        assert (
            read(content, slices="town", encoding=encoding).get("recall", slice={"town": "é"}).rows
            == 2
        )
        with pytest.raises(bm.InputError, match="encoding="):
            read(content)


def test_a_column_is_typed_from_all_its_rows(read):
    rows = [{"y": row % 2, "s": row % 2} for row in range(30_000)] + [{"y": 0, "s": 0.7}]
    for content in (
        "y,s\n" + "".join(f"{row['y']},{row['s']}\n" for row in rows),
        "\n".join(map(json.dumps, rows)),
    ):
        assert read(content, curves="all").curve()["threshold"].tolist() == [1, 0.7, 0]


@pytest.mark.parametrize("spelling", ["", "NA", "n/a", "NaN", "null", "None", "#N/A"])
def test_missing_values(read, spelling):
    for column, content in (("s", f"{CLEAN}1,{spelling},b\n"), ("y", f"{CLEAN}{spelling},0.5,b\n")):
        with pytest.raises(
            bm.InputError, match=f'"{column}" has 1 missing value, first in row 5 of preds.csv'
        ):
            read(content)
        assert outline(read(content, missing="drop", slices="town")) == WANTED


def test_slice_values_stay_as_written(read):
    report = read(
        "y,s,g\n1,1,NA\n1,1,DE\n1,1,007\n1,1,7\n1,1,1.10\n1,1,\n", slices="g", metrics="tp"
    )
    assert [result.slice["g"] for result in report.results[1:]] == [
        "1.10",
        "007",
        "7",
        "DE",
        "NA",
        None,
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "1,high,b\n", '"high" in place of a number, first in row 5 of preds.csv'),
        (CLEAN + "1,50%,b\n", '"50%"'),
        (CLEAN + "1,0,5,b\n", "line 6 of preds.csv has 4 fields, not 3"),
        (CLEAN + "1\n", "line 6"),
        (CLEAN + '1,0.5,"b,c\n0,0.5,b\n', "quote in line 6 of preds.csv"),
        (CLEAN + "2,0.5,b\n", "positive="),
        (CLEAN.replace("town", "s"), "could be any of"),
        (CLEAN.replace("y,", "label,"), 'no column "y" in preds.csv; there are "label"'),
        ('y,s\n1,"1,234"\n0,7\n', "fraction or over a thousand"),
        ("y;s\n1;1.234\n0;7\n", "fraction or over a thousand"),
        ("y;s\n1;1.234\n0;0,5\n", "points and numbers with commas"),
        (CLEAN + '1,0.5,"b\n0,0.5,"b,c"\n', "quote in line 6"),
        (CLEAN + "1,(0.5),b\n", "in place of a number"),
        (CLEAN + "1,[0.1 ... 0.9],b\n", "print arrays in full"),
        ("y,s\n1,0,9\n0,0,8\n", "has 3 fields, not 2"),
        ("1,0.9\n0,0.8\n", "no header.*columns="),
        ('{"y":1,"s":1}\n\n{"y":0,"s":0.', "line 3 of preds.csv is not one whole JSON"),
        ('[{"y":1,"s":1},\n{"y":0,"s":0},', "ends before its array does"),
        (CLEAN.encode("utf-16-le"), "encoding="),
        ("y,s\n", "no rows in preds.csv"),
        ("", "is empty"),
        (b"\xd0\xcf\x11\xe0....", "Excel"),
        (b"PAR1\x15 cut short", "cannot read"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(bm.InputError, match=message):
        read(content)


def test_the_decimal_mark_can_be_given(read):
    assert read('y,s\n1,"1,234"\n0,7\n', decimal=",").get("roc_auc").value == 0
    assert read("y;s\n1;1.234\n0;7\n", decimal=".").get("roc_auc").value == 0


def test_rows_are_numbered_within_their_file_whatever_the_filter(read, tmp_path):
    (tmp_path / "day1.csv").write_text(CLEAN)
    (tmp_path / "day2.csv").write_text("y,s,town\n1,,a\n1,0.5,b\n0,,b\n")
    with pytest.raises(bm.InputError, match=r"1 missing value, first in row 3 of day2\.csv"):
        read(path="day*.csv", where="town = 'b'")


def test_expressions_see_typed_columns(read):
    content = (
        "y,s,age,seen,ok\n1,0.9,9,2024-01-01 10:00,true\n"
        "0,0.8,10,2024-01-01 23:00,TRUE\n1,0.1,45,2024-01-02 01:00,false\n"
    )
    report = read(
        content,
        metrics="tp",
        slice_expr={"day": "seen::DATE", "band": "age // 10 * 10"},
        slices=[("day", "y")],
    )
    assert report.get("tp", slice={"day": "2024-01-01", "y": 1}).value == 1
    assert report.get("tp", slice={"band": 40}).rows == 1
    assert read(content, where="age > 9 AND ok -- adults").results[0].rows == 1
    for where, message in (
        ("agee > 9", 'did you mean "age"'),
        ("age > 99", "no row"),
        ("true; COPY (SELECT 1) TO 'x'", "expression"),
    ):
        with pytest.raises(bm.InputError, match=message):
            read(content, where=where)


def test_names_are_never_sql(read):
    name = "s\"); DROP TABLE x; --'"
    content = CLEAN.replace(",s,", ',"' + name.replace('"', '""') + '",')
    assert read(content, path="a'b*.csv", score=name).get("roc_auc").value == 0.75


def test_class_scores_in_a_list_column(read):
    table = pa.table({"y": ["b", "a"], "p": [[0.2, 0.8], [0.6, 0.4]]})
    pa.parquet.write_table(table, "t.parquet")
    for content, path in (
        (None, "t.parquet"),
        ("\n".join(map(json.dumps, table.to_pylist())), "t.jsonl"),
    ):
        assert (
            read(content, path, score=None, class_scores="p", classes=["a", "b"])
            .get("accuracy")
            .value
            == 1
        )


def test_labels_are_matched_by_id(read, tmp_path):
    content = "id,s\n1,0.9\n2,0.8\n3,0.75\n4,0.1\n"
    labels = pa.table(
        {"id": [4, 2, 3, 1], "y": [0, 0, 1, 1], "w": [3, 1, 1, 1], "town": list("baba")}
    )
    pa.parquet.write_table(labels, "labels.parquet")
    joined = {"labels_from": "labels.parquet", "id": "id"}
    assert outline(read(content, slices="town", **joined)) == WANTED
    assert read(content, weight="w", **joined).get("roc_auc").value == 7 / 8
    with pytest.raises(
        bm.InputError, match=r"row 1 of preds\.csv, matched with row 4 of labels\.parquet"
    ):
        read(content.replace("0.9", ""), **joined)
    with pytest.raises(bm.InputError) as raised:
        read(content.replace("\n3,", "\n2,") + "7,0.5\n8,0.5\n", **joined)
    assert raised.value.problem.endswith(
        'preds.csv has 1 repeated id, such as "2"; '
        'preds.csv has 2 unmatched ids, such as "7", "8"; '
        'labels.parquet has 1 unmatched id, such as "3"'
    )


def test_folder_names_never_replace_a_files_own_column(read, tmp_path):
    folder = tmp_path / "s=0.5" / "run=a b"
    folder.mkdir(parents=True)
    pa.feather.write_feather(TABLE, folder / "t.arrow")
    (folder / "README.md").write_text("Scores of a run")
    (folder / "empty.csv").touch()
    for path in ("s=0.5", folder / "t.arrow"):
        assert outline(read(path=path, slices="run")) == [({}, 4, 0.75), ({"run": "a b"}, 4, 0.75)]


def test_columns_that_differ_in_case_are_never_swapped(read):
    table = TABLE.append_column("S", [[0.0, 1.0, 0.0, 1.0]])
    assert bm.evaluate(table, label="y", score="S", where="y >= 0").get("roc_auc").value == 0
    assert read("y,s,S\n1,1,0\n0,0,1\n", score="S").get("roc_auc").value == 0
    pa.parquet.write_table(table, "t.parquet")
    assert read(path="t.parquet", score="S").get("roc_auc").value == 0
    with pytest.raises(bm.InputError, match="letter case"):
        read(path="t.parquet", where="s > S")


def test_a_column_must_be_in_every_file(read):
    pa.parquet.write_table(TABLE, "a.parquet")
    pa.parquet.write_table(TABLE.drop_columns("town"), "b.parquet")
    with pytest.raises(bm.InputError, match=r'no column "town" in b\.parquet'):
        read(path="*.parquet", slices="town")


def test_one_instant_falls_on_one_day(read):
    rows = [
        {"y": 1, "s": 1, "t": t, "code": "01-02-03"}
        for t in ("2024-01-01T23:30:00-05:00", "2024-01-02T04:30:00Z")
    ]
    as_csv = "y,s,t,code\n" + "".join(",".join(map(str, row.values())) + "\n" for row in rows)
    for content in (as_csv, "\n".join(map(json.dumps, rows))):
        report = read(content, slice_expr={"day": "t::DATE"}, slices=[("day", "code")])
        assert report.get("recall", slice={"day": "2024-01-02", "code": "01-02-03"}).rows == 2


@pytest.mark.parametrize("spoilt", ["#DIV/0!", '"1,234.5"'])
def test_a_spoilt_number_does_not_make_classes(read, spoilt):
    with pytest.raises(bm.InputError, match="mostly numbers"):
        read(f"y,p\n1.5,1.25\n2.5,{spoilt}\n3.5,3\n", score=None, prediction="p")


def test_lists_in_a_csv_file(read):
    report = read('y,p\n1,"[0.2, 0.8]"\n0,"[0.6, 0.4]"\n', score=None, class_scores="p")
    assert report.get("accuracy").value == 1


def test_a_filter_sees_the_labels_that_are_evaluated(read):
    labels = pa.table({"id": [1.0, 2.0], "y": [1, 0]})
    report = read(
        "id,y,s\n1,0,0.9\n2,1,0.1\n", labels_from=labels, id="id", where="y = 1", metrics="tp"
    )
    assert report.get("tp").value == 1


def test_ctrl_c_stops_an_endless_query(read):
    read(CLEAN, where="true")  # Gets the imports out of the way.
    stopped = threading.Event()

    def press():
        while not stopped.wait(2):
            os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press, daemon=True).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            read(where="(SELECT sum(hash(range)) FROM range(10_000_000_000_000)) > 0")
    finally:
        stopped.set()


def test_float16_goes_through_sql_and_arrow_files(tmp_path):
    table = pa.table({"y": [0, 1, 1], "s": np.float16([0.25, 0.5, 0.125])})
    with pa.ipc.new_file(tmp_path / "rows.arrow", table.schema) as writer:
        writer.write(table)
    for data in (table, tmp_path / "rows.arrow"):
        assert bm.evaluate(data, label="y", score="s", where="s > 0").get("roc_auc").value == 0.5

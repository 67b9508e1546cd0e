"""The kinds of file and of cell that people hold their predictions in."""

import bz2
import gzip
import json
import lzma
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import bulkmetrics as bm
from bulkmetrics._io import csv_files, json_files

Y, S = [1, 0, 1, 0], [0.9, 0.8, 0.75, 0.1]  # Their AUC is 0.75.


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def auc(data=None, **arguments):
    options = {"label": "y", "metrics": "roc_auc", "resamples": 0}
    options |= {} if "class_scores" in arguments else {"score": "s"}
    return bm.evaluate(data, **options | arguments).get("roc_auc").value


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.mark.parametrize("codec", ["gzip", "zstd", "bz2", "lz4", "xz"])
def test_a_cut_off_or_damaged_archive_is_refused(tmp_path, codec):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"y": Y * 5000, "s": random.random(20_000)})
    with_arrow = partial(pa.compress, codec=codec, asbytes=True)
    whole = {"xz": lzma.compress, "bz2": bz2.compress}.get(codec, with_arrow)(
        frame.to_csv().encode()
    )
    (tmp_path / "whole").write_bytes(whole)
    assert auc("whole") == auc(frame)
    for end in (len(whole) // 2, -1):
        (tmp_path / "cut").write_bytes(whole[:end])
        with pytest.raises(bm.InputError, match="cannot read cut"):
            auc("cut")


def test_checksums_are_checked(tmp_path):
    packed = gzip.compress(b"y,s\n0,0.25\n1,0.5\n", compresslevel=0)
    (tmp_path / "a.gz").write_bytes(packed.replace(b"0.25", b"0.75"))
    table = pa.table({"y": [0, 1], "s": [0.25, 0.5]})
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    pa.parquet.write_table(table, "a.parquet", write_page_checksum=True, **plain)
    np.savez("a.npz", y=[0, 1], s=[0.25, 0.5])
    for path in (tmp_path / "a.parquet", tmp_path / "a.npz"):
        low, high = np.float64(0.25).tobytes(), np.float64(0.75).tobytes()
        path.write_bytes(path.read_bytes().replace(low, high))
    for name in ("a.gz", "a.parquet", "a.npz"):
        with pytest.raises(bm.InputError, match="cannot read"):
            auc(name)


@pytest.mark.parametrize("encoding", ["cp1252", "shift_jis", "utf-32", "koi8-r"])
@pytest.mark.parametrize("text", ["y,s,g\n1,1,{0}\n", '{{"y":1,"s":1,"g":"{0}"}}'])
def test_any_encoding(tmp_path, encoding, text):
    word = {"cp1252": "€", "koi8-r": "да"}.get(encoding, "東京")
    (tmp_path / "a").write_bytes(gzip.compress(text.format(word).encode(encoding)))
    report = bm.evaluate("a", label="y", score="s", slices="g", encoding=encoding, resamples=0)
    assert report.get("recall", slice={"g": word}).rows == 1
    with pytest.raises(bm.InputError, match="no encoding"):
        auc("a", encoding="base64")


def test_blocks_may_end_anywhere(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_files, "BLOCK_LETTERS", 7)
    monkeypatch.setattr(csv_files, "_MIN_BLOCK_ROWS", 0)
    monkeypatch.setattr(json_files, "BLOCK_LETTERS", 7)
    random = np.random.default_rng(0)
    notes = ["".join(random.choice(list('a ,"\n\\'), 12)) for _ in range(200)]
    frame = pd.DataFrame({"note": notes, "y": Y * 50, "s": random.random(200), "end": notes[::-1]})
    frame.to_csv("a.csv", index=False)
    write_lines(tmp_path / "a.jsonl", frame.to_dict("records"))
    assert auc("a.csv") == auc("a.jsonl") == auc(frame)
    frame.assign(s=frame["s"].astype(object).mask(frame.index == 150, "x")).to_csv("a.csv")
    with pytest.raises(bm.InputError, match=r"row 151 of a\.csv"):
        auc("a.csv")


def test_text_without_a_header(tmp_path):
    np.savetxt("a.txt", np.column_stack([Y, S]), header="made on Monday")
    np.savetxt("s.txt", S)
    (tmp_path / "y.csv").write_text("y\n1\n0\n1\n0\n")
    assert auc("a.txt", columns=["y", "s"]) == 0.75
    assert auc("s.txt", columns="s", labels_from="y.csv") == 0.75
    with pytest.raises(bm.InputError, match=r"2 fields, not 3|1 field, not 3"):
        auc("a.txt", columns="y,s,g")


def test_numpy_files(command):
    np.save("y.npy", Y)
    np.save("s.npy", S)
    np.save("both.npy", np.column_stack([Y, S]))
    np.savez_compressed("a.npz", y=Y, p=np.column_stack([1 - np.array(S), S]), other=[{}])
    assert auc(label="y.npy", score="s.npy") == auc("both.npy", columns="y,s") == 0.75
    assert auc("a.npz", class_scores="p") == auc("a.npz", score="s.npy") == 0.75
    status, output, _ = command("--label", "y.npy", "--score", "s.npy", "--format", "json")
    assert (status, json.loads(output)["results"][0]["value"]) == (0, 0.75)
    np.save("objects.npy", np.array([{}] * 4))
    for data, arguments in ((None, {"score": "objects.npy"}), ("a.npz", {"score": "other"})):
        with pytest.raises(bm.InputError, match=r"[oO]bject"):
            auc(data, label="y.npy", **arguments)
    with zipfile.ZipFile("book.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "")
    with pytest.raises(bm.InputError, match="Excel"):
        auc("book.xlsx")


@pytest.mark.parametrize(
    "cell",
    [
        "[{} {}]",
        "[ {}\n  {} ]",
        "({}, {})",
        "{{{},{}}}",
        "array([{}, {}], dtype=float32)",
        "tensor([[{}, {}]], device='cuda:0', grad_fn=<SoftmaxBackward0>)",
        "[np.float64({}), np.float64({})]",
    ],
)
def test_printed_arrays(cell):
    frame = pd.DataFrame({"y": Y, "p": [cell.format(1 - s, s) for s in S]})
    frame.to_csv("a.csv")
    assert auc("a.csv", class_scores="p") == auc(frame, class_scores="p") == 0.75


def test_printed_flags_are_several_labels():
    pd.DataFrame({"y": ["[1 0]", "[0 1]", "[1 1]"], "p": ["[.9 .2]", "[.1 .8]", "[.7 .1]"]}).to_csv(
        "a"
    )
    report = bm.evaluate("a", label="y", class_scores="p", resamples=0)
    assert (report.task, report.get("roc_auc", class_=1).value) == ("multilabel", 0.5)


@pytest.mark.parametrize("order", [list, sorted])
def test_spark_vectors(tmp_path, order):
    dense = [{"type": 1, "size": None, "indices": None, "values": [1 - s, s]} for s in S[:3]]
    rows = [*dense, {"type": 0, "size": 2, "indices": [0], "values": [1.0]}]
    records = [{"y": y, "p": dict(order(p.items()))} for y, p in zip(Y, rows, strict=True)]
    pa.parquet.write_table(pa.Table.from_pylist(records), "a.parquet")
    for path in ("a.parquet", write_lines(tmp_path / "a.jsonl", records)):
        report = bm.evaluate(path, label="y", class_scores="p", resamples=0)
        assert report.get("roc_auc", class_=1).value == 0.75


@pytest.mark.parametrize("comma", [",", ", "])
def test_printed_spark_vectors(comma):
    cells = ["(3,[0,2],[0.25,0.75])", "[0.5,0.25,0.25]", "(3,[1],[1.0])", "(3,[],[])"]
    dense = [[0.25, 0, 0.75], [0.5, 0.25, 0.25], [0, 1, 0], [0, 0, 0]]
    labels, options = [2, 1, 1, 0], {"metrics": ["roc_auc", "accuracy"], "resamples": 0}

    def evaluate(cells):
        pd.DataFrame({"y": labels, "p": [cell.replace(",", comma) for cell in cells]}).to_csv("a")
        return bm.evaluate("a", label="y", class_scores="p", **options)

    expected = bm.evaluate(label=labels, class_scores=dense, **options)
    assert [each.value for each in evaluate(cells).results] == [e.value for e in expected.results]
    for broken in ("(3,[3],[1.0])", "(3,[1],[0.5,0.5])"):
        with pytest.raises(bm.InputError, match="sparse vector"):
            evaluate([broken, *cells[1:]])


def test_nested_fields_by_their_dotted_names(tmp_path):
    records = [
        {"y": y, "out": {"s": s, "doc": {"level": level}}, "tags": ["x"] * level}
        for y, s, level in zip([*Y, 0], [*S, 1.0], [1, 1, 1, 1, 2], strict=True)
    ]
    pa.parquet.write_table(pa.Table.from_pylist(records), "a.parquet")
    for data in (write_lines(tmp_path / "a.jsonl", records), "a.parquet", pd.DataFrame(records)):
        assert auc(data, score="out.s", where="out.doc.level < 2") == 0.75
        assert auc(data, score="out.s", where="len(tags) = 1") == 0.75
        with pytest.raises(bm.InputError, match=r'did you mean "out\.s"'):
            auc(data, score="out.ss")


def test_a_key_that_only_late_records_have(tmp_path):
    records = [{"y": 1, "s": 1, f"k{row % 500}": "x" * 100} for row in range(5000)]
    records += [{"y": 0, "s": 0.5, "g": 1.0}, {"y": 0, "s": 0, "g": 1}]
    report = bm.evaluate(write_lines(tmp_path / "a", records), label="y", score="s", slices="g")
    assert [report.get("f1", slice={"g": g}).rows for g in (1, None)] == [2, 5000]


def test_files_may_differ_in_their_types():
    pa.parquet.write_table(pa.table({"y": [1, 0], "s": np.float32([1, 0.5]), "g": [7, 7]}), "a")
    pa.parquet.write_table(pa.table({"y": [1.0, 0], "s": [0.25, 0], "g": ["7", "x"]}), "b")
    report = bm.evaluate(["a", "b"], label="y", score="s", slices=["g", "filename"], resamples=0)
    assert report.get("roc_auc").value == 0.75
    assert report.get("f1", slice={"g": 7}).rows == 3
    assert report.get("f1", slice={"filename": "b"}).rows == 2


@pytest.mark.parametrize(
    ("name", "warns"), [("Total", True), ("GRAND TOTAL:", True), ("Totally", False)]
)
def test_a_last_row_that_is_only_named_like_a_total(tmp_path, name, warns):
    (tmp_path / "a").write_text(f"shop,y,p\nx,1.5,2\nz,2.5,2\n{name},3,3\n,,\n")
    report = bm.evaluate("a", label="y", prediction="p", resamples=0)
    assert ("total_row" in [each["code"] for each in report.warnings]) == warns


def test_codes_that_are_equal_as_numbers(tmp_path):
    (tmp_path / "a").write_text("y,p\n1.10,1.1\n1.1,1.1\n2.5,2.5\n")
    columns = {"label": "y", "prediction": "p", "resamples": 0}
    assert bm.evaluate("a", classes="1.1,1.10,2.5", **columns).get("accuracy").value == 2 / 3
    with pytest.raises(bm.InputError, match="one class or several"):
        bm.evaluate("a", task="multiclass", **columns)


@pytest.mark.parametrize("form", ["1 00{},5", "1'00{}.5", "$1{}.50", "1{}%", "1\u202f00{}"])
def test_formatted_numbers_are_not_classes(tmp_path, form):
    rows = "".join(f"{form.format(row)};{form.format(row + 1)}\n" for row in range(3))
    (tmp_path / "a").write_text("y;p\n" + rows)
    with pytest.raises(bm.InputError, match="mostly numbers"):
        bm.evaluate("a", label="y", prediction="p")


@pytest.mark.parametrize(
    ("rows", "accuracy"),
    [("250.00,250.00\n401.90,401.90\nV58,401.90", 2 / 3), ("+,-\n-,-\n-,-", 2 / 3)],
)
def test_labels_and_predictions_are_typed_together(tmp_path, rows, accuracy):
    (tmp_path / "a").write_text(f"y,p\n{rows}\n")
    report = bm.evaluate("a", label="y", prediction="p", task="multiclass", resamples=0)
    assert report.get("accuracy").value == accuracy


@pytest.mark.parametrize("path", ["d", "d/*", "d/**/*.csv*"])
def test_folders_and_globs_take_all_data_and_no_drafts(tmp_path, path):
    (tmp_path / "d/_temporary/0").mkdir(parents=True)
    for name in ("d/a.csv", "d/b.csv.xz", "d/_temporary/0/a.csv"):
        pd.DataFrame({"y": Y, "s": S}).to_csv(name)
    assert bm.evaluate(path, label="y", score="s", resamples=0).results[0].rows == 8


@pytest.mark.parametrize("missing", ['""', "", "#N/A"])
def test_a_missing_value_keeps_its_place_in_a_single_column(tmp_path, missing):
    (tmp_path / "s").write_text(f"s\n0.9\n{missing}\n0.8\n0.75\n0.1\n\n")
    assert auc("s", labels_from={"y": [1, 1, 0, 1, 0]}, missing="drop") == 0.75


def test_rows_that_look_like_something_else(tmp_path):
    (tmp_path / "a").write_text("#tag,y,1,0.9\ny,s,0,0.8\n")
    assert auc("a", columns="t,u,y,s") == 1
    (tmp_path / "b").write_text("# visits,y,s\n1,1,0.9\n1,0,0.8\n")
    assert auc("b", slices="# visits") == 1
    (tmp_path / "c").write_text("y;p\n0;[0,9 0,1]\n1;[0,1 0,9]\n")
    assert auc("c", class_scores="p") == 1
    (tmp_path / "d").write_text("y,s\n1,234.5,1200\n2,345.5,2300\n")
    with pytest.raises(bm.InputError, match="3 fields, not 2"):
        auc("d")


def test_late_json_records_may_spell_values_otherwise(tmp_path):
    records = [{"y": 1, "g": 1, "p": [0.1, 0.9], "text": "x" * 5000}] * 100
    write_lines(tmp_path / "a", [*records, {"y": 0, "g": 1.0, "p": "[0.9, 0.1]"}])
    report = bm.evaluate("a", label="y", class_scores="p", slices="g", resamples=0)
    assert report.get("accuracy", slice={"g": 1}).rows == 101


def test_small_and_large_blocks_of_json_agree(tmp_path, monkeypatch):
    cells = [1, 1.0, 1.5, -0.25, 10**17 + 1, 1e-3, True, None, "x", "é", float("nan"), [1, 2]]
    records = [{"v": 1}] * 1500 + [{"v": 1, "größe": {"g": cell}} for cell in cells]
    options = {"value": "v", "slices": "größe.g", "resamples": 0}
    small = bm.evaluate(write_lines(tmp_path / "a", records), **options)
    monkeypatch.setattr(json_files, "_SMALL_BLOCK", 0)
    assert small.to_dict() == bm.evaluate(tmp_path / "a", **options).to_dict()
    assert len(small.results) == len(cells)

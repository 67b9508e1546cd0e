"""Each file, line and item is evaluated, left out for a reason that cannot be data, or refused."""

import json
import lzma
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import bulkmetrics as bm
from bulkmetrics._io import csv_files


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    with open(name, "w") as file:
        file.write(text)
    return name


def accuracy(data, label="y", prediction="p", **options):
    options = {"metrics": "accuracy", "resamples": 0} | options
    found = bm.evaluate(data, label=label, prediction=prediction, **options).get("accuracy")
    return found.rows, found.value


@pytest.mark.parametrize("delimiter", [" ", "\t", ","])
@pytest.mark.parametrize("seed", range(8))
def test_lines_of_tokens_are_rows(monkeypatch, delimiter, seed):
    monkeypatch.setattr(csv_files, "BLOCK_LETTERS", 50)
    monkeypatch.setattr(csv_files, "_MIN_BLOCK_ROWS", 0)
    random = np.random.default_rng(seed)
    words = random.choice(['"', '""', '"a', 'a"', '"a"', "#", "it", '\\"'], (40, 2))
    tags = random.choice(["O", "B", "I"], (40, 2))
    lines = [delimiter.join(row) + "\n" * random.integers(1, 3) for row in np.hstack([words, tags])]
    found = accuracy(write("a", "".join(lines)), columns="word,part,y,p")
    assert found == (40, pytest.approx(np.mean(tags[:, 0] == tags[:, 1])))


def test_a_line_like_the_header_is_a_row_if_it_could_be_one():
    assert accuracy(write("a", "a,b\na,b\nb,b\na,a\n"), "a", "b") == (3, 2 / 3)
    assert accuracy(write("a", "y,p\na,b\ny,p\na,a\n")) == (2, 0.5)


def test_no_row_is_taken_for_a_title():
    with pytest.raises(bm.InputError, match="name its columns"):
        accuracy(write("a", "b,b\na,b\na,a\nb,a\n"), "a", "b")
    assert accuracy("a", columns="y,p") == (4, 0.5)
    with pytest.raises(bm.InputError, match="line 3; move that line to the top"):
        accuracy(write("a", "0,0\n1,0\ny,p\n1,1\n"))


def test_a_file_that_may_be_data_is_not_skipped(tmp_path):
    for name in ("a.csv", "b.tab", "notes.md", "model.pt"):
        write(name, "y,p\n1,1\n")
    with pytest.raises(bm.InputError, match=r'"b\.tab", which may or may not') as raised:
        accuracy(tmp_path)
    assert accuracy(raised.value.advice.rpartition(" ")[2]) == (1, 1)
    (tmp_path / "b.tab").unlink()
    assert accuracy(tmp_path, slices="folder") == (1, 1)


def test_every_xz_stream_is_read(tmp_path):
    streams = [lzma.compress(b"y,p\n" + b"1,1\n" * 600_000), b"\0" * 8, lzma.compress(b"0,1\n")]
    (tmp_path / "a").write_bytes(b"".join(streams) + b"\0" * 4)
    assert accuracy("a")[0] == 600_001
    (tmp_path / "a").write_bytes(streams[0] + streams[2][1:])
    with pytest.raises(bm.InputError, match="cannot read"):
        accuracy("a")


@pytest.mark.parametrize("orient", ["columns", "split", "table", "records", "list"])
@pytest.mark.parametrize("indent", [None, 1])
def test_a_table_as_one_json_document(orient, indent):
    frame = pd.DataFrame({"y": [0, 1, 1, 0], "p": [0, 1, 0, 0], "g": list("aabb")}, [7, 3, 9, 1])
    whole = json.dumps(frame.to_dict("list") | {"about": "x"}, indent=indent)
    text = whole if orient == "list" else frame.to_json(orient=orient, indent=indent)
    assert accuracy(write("a.json", text), slices="g") == (4, 0.75)
    assert accuracy("a.json", where="g = 'b'") == (2, 0.5)


def test_many_objects_of_lists_need_the_task():
    files = [write(f"{n}.json", '{"y": [0, 1, 1], "p": [0, 1, 0]}') for n in range(2)]
    with pytest.raises(bm.InputError, match="say task"):
        accuracy(files)
    assert accuracy(files, task="binary") == (6, 2 / 3)
    assert accuracy(files, task="multilabel") == (2, 0)
    with pytest.raises(bm.InputError, match='have "3", "2" rows'):
        accuracy(write("a", '{"y": [0, 1, 1], "p": [0, 1]}'))


def test_surrogates_in_json():
    names = ["\U0001f600", "cut \ud83d", "\\ud83d"]
    write("a", "\n".join(json.dumps({"v": 1, "g": name}) for name in names))
    found = {each.slice["g"] for each in bm.evaluate("a", value="v", slices="g").results[1:]}
    assert found == {names[0], "cut \ufffd", names[2]}


def ranked(*items):
    return pd.DataFrame([(q, d, 1, 1.0) for q, d in items], columns=["q", "d", "y", "s"])


def test_an_accumulator_takes_no_item_twice():
    options = {"task": "ranking", "label": "y", "score": "s", "group": "q", "id": "d"}
    one, other = bm.Accumulator(**options), bm.Accumulator(**options)
    for number in range(40):
        one.update(ranked((number % 3, number), (7, number)))
    one = pickle.loads(pickle.dumps(one))
    other.update(ranked((7, "39")))
    for refused in (lambda: one.update(ranked((8, 0), (2, 5))), lambda: one.merge(other)):
        with pytest.raises(bm.InputError, match="1 item came in an earlier batch"):
            refused()
    one.update(ranked((8, 0)))
    assert one.rows == 81
    one.reset()
    assert one.merge(other).rows == 1


def test_ids_have_no_limit_of_their_own(monkeypatch):
    monkeypatch.setattr("bulkmetrics._columns.arrow._MAX_NAMES", 2)
    table = pa.table({"m": list("aaabbb"), "id": list("xyzzyx"), "v": [1, 0, 0, 0, 0, 1]})
    assert bm.evaluate(table, value="v", model="m", id="id").comparisons[0].value == 0


def test_models_may_differ_in_their_samples():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        (model, problem, random.integers(2))
        for problem in range(3000)
        for model in "ab"
        for _ in range(random.integers(2, 7))
    ).set_axis(["m", "problem", "v"], axis=1)
    options = {"value": "v", "group": "problem", "metrics": "mean,pass@2", "resamples": 0}
    for limit in (None, "300kB"):
        both = bm.evaluate(table, model="m", **options, memory_limit=limit)
        for model, own in table.groupby("m"):
            for alone in bm.evaluate(own, **options).results:
                assert both.get(alone.metric, model=model).value == pytest.approx(alone.value)
    with pytest.raises(bm.InputError, match="1 id cannot be paired"):
        bm.evaluate(table.query("m == 'a' or problem > 0"), model="m", **options)


def test_partitions_draw_their_own_random_numbers():
    import dask.dataframe as dd

    frame = dd.from_pandas(pd.DataFrame({"v": np.arange(200) % 2}), npartitions=100)
    assert 0.3 < bm.evaluate(frame, value="v", where="random() < 0.5").get("mean").value < 0.7


@pytest.mark.parametrize(
    "columns",
    [
        {"value": "s"},
        {"label": "y", "score": "s", "weight": "w"},
        {"label": "y", "prediction": "p"},
    ],
)
def test_shards_may_list_their_models_in_any_order(columns):
    random, ids = np.random.default_rng(0), np.arange(90) // 3
    table = pd.DataFrame({"m": np.resize(list("abc"), 90), "id": ids, "y": ids % 2, "w": ids + 1})
    table = table.assign(s=random.random(90), p=random.integers(0, 2, 90))
    options = columns | {"model": "m", "id": "id", "resamples": 20}
    one, other = bm.Accumulator(**options), bm.Accumulator(**options)
    one.update(table[:30])
    one.update(table[30:60][::-1])
    other.update(table[60:].sort_values("m", key=lambda names: names == "a"))
    merged, whole = one.merge(other).result(), bm.evaluate(table, **options)
    assert [r.value for r in merged.results] == pytest.approx([r.value for r in whole.results])


def test_prose_over_several_lines_is_one_row():
    frame = pd.DataFrame({"y": [1, 0], "p": [1, 0], "text": ["Dear all\nfix a, b, and c", "x"]})
    frame.to_csv("a.csv", index=False)
    assert accuracy("a.csv") == (2, 1)


def test_an_odd_line_among_tokens_hides_no_row():
    text = 'word\ty\tp\n"\tO\tO\nBob\tPER\tO\n-DOCSTART-\n"\tO\tO\n'
    with pytest.raises(bm.InputError, match="line 4 of a has 1 field"):
        accuracy(write("a", text))


def test_a_single_record_with_a_list():
    report = bm.evaluate(write("a", '{"y": 1, "s": [0.1, 0.5, 0.4]}'), label="y", class_scores="s")
    assert report.get("accuracy").value == 1
    assert accuracy(write("a", '{"y": [0, 1], "p": [0, 0]}'), task="multilabel") == (1, 0)


def test_an_empty_file_is_a_model_without_rows():
    files = [write("a.csv", "id,v\n1,1\n"), write("b.tsv", "")]
    with pytest.raises(bm.InputError, match='no rows for the filename "b"'):
        bm.evaluate(".", value="v", model="filename", id="id")
    assert bm.evaluate(files[0], value="v").results[0].rows == 1

"""Runs and judgements give the same figures in every form that people keep them in."""

import json

import numpy as np
import pandas as pd
import pytest

import bulkmetrics as bm

# Query c retrieved nothing, d was not judged, and a missed its document z.
QRELS = {"a": {"x": 1, "z": 2, "w": 0}, "b": {"x": 1}, "c": {"y": 1}}
RUN = {"a": {"v": 0.75, "x": 0.5}, "b": {"x": 0.5, "u": 0.25}, "d": {"x": 0.5}}
MAP = (0.25 + 1 + 0) / 3


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(nested):
    for query, found in nested.items():
        for rank, (document, number) in enumerate(found.items(), 1):
            yield {"q": query, "d": document, "n": number, "rank": rank}


def frame(nested, *names):
    return pd.DataFrame(rows(nested))[["q", "d", "n"]].set_axis(names, axis=1)


def text(name, nested, line, header=""):
    with open(name, "w") as file:
        file.write(header + "".join(line.format(**row) + "\n" for row in rows(nested)))
    return name


def saved(name, write):
    with open(name, "wb") as file:
        write(file)
    return name


RUNS = {
    "dict": lambda: RUN,
    "trec": lambda: text("r", RUN, "{q} Q0 {d} {rank} {n} tag and more", "# by BM25\n"),
    "trec with a tag for each source": lambda: text("r", RUN, "{q} Q0 {d} {rank} {n} from{d}"),
    "ms marco": lambda: text("r", RUN, "{q}\t{d}\t{rank}"),
    "three fields with scores": lambda: text("r", RUN, "{q}\t{d}\t{n}"),
    "json": lambda: saved("r", lambda file: file.write(json.dumps(RUN, indent=1).encode())),
    "ranx": lambda: saved("r", frame(RUN, "q_id", "doc_id", "score").to_parquet),
    "pyterrier": lambda: frame(RUN, "qid", "docno", "score").assign(name="bm25", query="why"),
    "csv": lambda: text("r", RUN, "{q},{d},{n}", "query,document,score\n"),
}
JUDGEMENTS = {
    "dict": lambda: QRELS,
    "trec": lambda: text("q", QRELS, "{q} 0 {d} {n}", "# judged in 2026\n"),
    "beir": lambda: text("q", QRELS, "{q}\t{d}\t{n}", "query-id\tcorpus-id\tscore\n"),
    "json": lambda: saved("q", lambda file: file.write(json.dumps(QRELS).encode())),
    "ir_measures": lambda: frame(QRELS, "query_id", "doc_id", "relevance"),
}


@pytest.mark.parametrize("qrels", JUDGEMENTS)
@pytest.mark.parametrize("run", RUNS)
def test_every_form(run, qrels):
    report = bm.evaluate(RUNS[run](), qrels=JUDGEMENTS[qrels](), resamples=0)
    assert (report.get("map").rows, report.get("map").value) == (3, pytest.approx(MAP))
    assert report.warnings[0]["code"] == "unjudged_queries"


def test_several_runs_by_name():
    report = bm.evaluate({"full": RUN, "short": {"b": RUN["b"]}}, qrels=QRELS)
    assert report.comparison("map", model="short").value == pytest.approx(1 / 3 - MAP)
    shared = bm.evaluate({"full": RUN, "short": {"b": RUN["b"]}}, qrels=QRELS, unmatched="drop")
    assert (shared.get("map", model="full").rows, shared.get("map", model="full").value) == (1, 1)


def test_the_names_of_other_tools():
    names = {
        "recip_rank": "mrr",
        "P_2": "precision@2",
        "P.2": "precision@2",
        "R@1": "recall@1",
        "recall_1": "recall@1",
        "map_cut_1": "map@1",
        "AP@1": "map@1",
        "AP": "map",
        "ndcg_cut.2": "ndcg@2",
        "success_1": "hit_rate@1",
    }
    own = bm.evaluate(RUN, qrels=QRELS, metrics=list(names.values()))
    for name, meant in names.items():
        assert bm.evaluate(RUN, qrels=QRELS, metrics=name).get(name).value == own.get(meant).value


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{q} {d} 1{rank}", "a rank or a score"),
        ("{q} Q0 {d} 1 {n} tag{rank}", "a file of its own"),
        ("{q} Q0 x {rank} {n} tag", "repeated pair"),
        ("{q} 0 {d} {n}", "has 4 fields"),
    ],
)
def test_doubtful_runs_are_refused(line, message):
    with pytest.raises(bm.InputError, match=message):
        bm.evaluate(text("r", RUN, line), qrels=QRELS)


def test_ids_that_are_spelt_otherwise_are_pointed_out():
    report = bm.evaluate({"a": {"X": 1.0}, "b": {"X": 1.0}, "c": {"Y": 1.0}}, qrels=QRELS)
    assert report.warnings[0]["code"] == "unjudged_run"
    assert "no query has a relevant item" in report.get("map").note


JOINED = {"task": "ranking", "group": "q", "label": "grade", "id": "d", "resamples": 0}


@pytest.mark.parametrize(
    "scores",
    [
        {"score": "n"},
        {"score": "rank", "lower_is_better": True},
        {"score": "s", "compute": {"s": "-rank"}},
    ],
)
def test_a_table_of_judgements(scores):
    run, judged = pd.DataFrame(rows(RUN)), frame(QRELS, "q", "d", "grade")
    options = JOINED | scores | {"labels_from": judged}
    assert bm.evaluate(run, **options).get("map").value == pytest.approx(MAP)
    assert bm.evaluate(run, **options, unmatched="drop").get("map").value == 1.25 / 2
    assert bm.evaluate(run, **options, where="q != 'b'").get("map").value == 0.25 / 2
    with pytest.raises(bm.InputError, match="only some of a query's items"):
        bm.evaluate(run, **options, where="rank <= 1 and d != 'z'")
    both = pd.concat([run.assign(m="full"), run[run["q"] == "b"].assign(m="short")])
    found = bm.evaluate(both, model="m", **options)
    assert [found.get("map", model=m).value for m in ("full", "short")] == pytest.approx(
        [MAP, 1 / 3]
    )


def test_runs_together_give_what_each_gives_alone():
    random = np.random.default_rng(0)

    def draw(count, number):
        documents = (random.choice(40, random.integers(1, count), False) for _ in range(12))
        return {f"q{n}": {f"d{d}": number() for d in each} for n, each in enumerate(documents)}

    qrels = draw(20, lambda: int(random.integers(-1, 3)))
    runs = {f"r{n}": draw(30, lambda: float(random.integers(9))) for n in range(4)}
    together = bm.evaluate(runs, qrels=qrels, metrics="all", resamples=0)
    for name, run in runs.items():
        for alone in bm.evaluate(run, qrels=qrels, metrics="all", resamples=0).results:
            assert together.get(alone.metric, model=name).value == pytest.approx(alone.value)


def test_no_miss_is_lost_to_a_filter_or_counted_in_every_batch():
    run, judged = pd.DataFrame(rows(RUN)), frame(QRELS, "q", "d", "grade")
    with pytest.raises(bm.InputError, match="lacks some judged queries"):
        bm.evaluate(run, **JOINED, score="n", labels_from=judged, where="n > 0")
    with pytest.raises(bm.InputError, match='no column "score"'):
        bm.evaluate(RUN, qrels=QRELS, where="score > 0")
    with pytest.raises(bm.InputError, match="one to one"):
        bm.Accumulator(**JOINED, score="n", labels_from=judged).update(run)


def test_distances_and_ids_that_look_like_a_header():
    run = text("r", {"qid_1": {"docid_1": 0.1, "docid_2": 0.9}}, "{q} Q0 {d} {rank} {n} score")
    options = {"qrels": {"qid_1": {"docid_1": 1}}, "metrics": "mrr"}
    assert bm.evaluate(run, **options).results[0].value == 0.5
    assert bm.evaluate(run, **options, lower_is_better=True).results[0].value == 1


def test_every_file_of_a_folder_is_a_run(tmp_path):
    for name in ("run.bm25", "run.onnx"):
        text(name, RUN, "{q} Q0 {d} {rank} {n} tag")
    assert len(bm.evaluate(tmp_path, qrels=QRELS).leaderboard("map")) == 2
    (tmp_path / "run.dense").touch()
    with pytest.raises(bm.InputError, match=r"run\.dense"):
        bm.evaluate(tmp_path, qrels=QRELS)


def test_a_query_may_start_with_a_hash():
    nested = {"#cats": {"x": 1}, "dogs": {"x": 1}}
    run = text("r", nested, "{q} Q0 {d} {rank} {n} tag", "#made by BM25\n")
    assert bm.evaluate(run, qrels=text("q", nested, "{q} 0 {d} {n}")).get("map").rows == 2

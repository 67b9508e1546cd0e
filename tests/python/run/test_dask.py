"""A cluster of worker processes on loopback gives the report of all rows in memory."""

import json
import os
import signal

import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest

import bulkmetrics as bm
from bulkmetrics._run import dask as _dask
from bulkmetrics._run.dask_worker import gpu_of_worker
from jobs import JOBS, assert_same, table


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture(scope="module")
def rows():
    return table()


@pytest.mark.parametrize("job", JOBS)
def test_partitions_equal_the_whole(client, rows, job):
    options = JOBS[job] | {"resamples": 50}
    report = bm.evaluate(dd.from_pandas(rows, 3), scheduler=client, **options)
    assert_same(report, bm.evaluate(rows, **options))


def test_empty_partitions_a_filter_and_a_limit(client, rows):
    frame = dd.from_pandas(rows, 5)
    options = {"label": "y", "score": "a", "where": "a > 0.2", "resamples": 50}
    with client.as_current():
        report = bm.evaluate(frame[frame["late"]], memory_limit="20kB", **options)
    assert report.to_dict()["backend_note"] == "on Dask workers"
    assert_same(report, bm.evaluate(rows[rows["late"]], **options))


@pytest.mark.parametrize("job", ["binary", "paired", "weighted", "regression"])
def test_condensed_resamples_are_those_of_one_process(client, rows, job):
    options = JOBS[job] | {"resamples": 50, "condense": True}
    report = bm.evaluate(dd.from_pandas(rows, 3), scheduler=client, **options)
    assert report.results[0].condensed
    assert_same(report, bm.evaluate(rows, **options))


def test_an_error_about_a_shuffled_group_names_a_row_of_it(client, rows):
    rows = rows.assign(side=np.arange(len(rows)) == 2222)
    with pytest.raises(bm.InputError, match="differ in their slice") as caught:
        bm.evaluate(
            dd.from_pandas(rows, 3), value="a", group="user", slices="side", scheduler=client
        )
    assert rows["user"][caught.value.row] == rows["user"][2222]


def test_many_groups_draw_as_in_one_process(client):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"q": random.integers(0, 9000, 30_000).astype(str), "v": random.random(30_000)}
    )
    rows.loc[::50, "q"] = None
    for condense in (False, True):
        options = {
            "value": "v",
            "group": "q",
            "missing": "drop",
            "resamples": 50,
            "condense": condense,
        }
        report = bm.evaluate(dd.from_pandas(rows, 3), scheduler=client, **options)
        assert_same(report, bm.evaluate(rows, **options))


def test_without_a_cluster_the_partitions_are_streamed(rows):
    options = JOBS["paired"] | {"resamples": 50}
    assert_same(bm.evaluate(dd.from_pandas(rows, 4), **options), bm.evaluate(rows, **options))


@pytest.mark.parametrize("step", [2, 5, 6])  # While sorting, and before and after the first sweep.
def test_a_killed_worker_changes_nothing(client, rows, step, monkeypatch):
    options = {"label": "y", "score": "b", "metrics": "roc_auc,ks", "resamples": 50}
    client.wait_for_workers(2)
    run, rounds = _dask._DaskScheduler.run, []

    def run_and_kill(scheduler, *arguments):
        rounds.append(None)
        for place, outcome in enumerate(run(scheduler, *arguments)):
            if len(rounds) == step + 1 and place == 0:
                holdings = client.has_what()
                richest = max(holdings, key=lambda worker: len(holdings[worker]))
                os.kill(client.run(os.getpid)[richest], signal.SIGKILL)
            yield outcome

    monkeypatch.setattr(_dask._DaskScheduler, "run", run_and_kill)
    report = bm.evaluate(dd.from_pandas(rows, 4), scheduler=client, **options)
    assert len(rounds) > step + 1
    assert_same(report, bm.evaluate(rows, **options))


def test_the_client_gets_no_rows(client, monkeypatch):
    received = []
    result = distributed.Future.result

    def measured(future, *arguments):
        value = result(future, *arguments)
        received.append(len(distributed.protocol.pickle.dumps(value)))
        return value

    def partition(seed):
        random = np.random.default_rng(seed)
        return pd.DataFrame({"y": random.random(200_000) < 0.5, "s": random.random(200_000)})

    monkeypatch.setattr(distributed.Future, "result", measured)
    frame = dd.from_map(partition, range(4))
    report = bm.evaluate(frame, label="y", score="s", resamples=0, scheduler=client)
    assert report.get("roc_auc").rows == 800_000
    assert 0 < sum(received) < 80_000


def test_files_from_the_command_line(client, rows, tmp_path, command):
    rows[:1000].to_csv(tmp_path / "one.csv")
    rows[1000:].to_parquet(tmp_path / "two.parquet")
    flags = ["--label", "y", "--score", "a", "--slice", "part", "--format", "json"]
    flags += ["--scheduler", client.scheduler.address]
    status, output, error = command("one.csv", "two.parquet", *flags)
    assert status == 0, error
    whole = bm.evaluate(rows, label="y", score="a", slices="part")
    assert_same(bm.Report.from_dict(json.loads(output)), whole)

    rows.assign(a=rows["a"].mask(rows.index == 7)).to_parquet(tmp_path / "two.parquet")
    status, _, error = command("one.csv", "two.parquet", *flags)
    assert status == 2
    assert f"first in row 8 of {tmp_path}/two.parquet" in error


def test_text_is_typed_from_all_files(client, rows, tmp_path):
    for label, region, code in (("none", "NA", "07"), ("fraud", "EU", "10")):
        own = rows[rows["y"] == (label == "fraud")].assign(y=label, region=region, code=code)
        own.to_csv(tmp_path / f"{region}.csv")
    options = {"label": "y", "score": "a", "positive": "fraud", "slices": "region"}
    options |= {"where": "code LIKE '%0%'", "resamples": 20}
    report = bm.evaluate(tmp_path, scheduler=client, **options)
    assert report.get("recall", slice={"region": "NA"}).rows == sum(~rows["y"])
    assert_same(report, bm.evaluate(tmp_path, **options))


def test_two_spellings_of_a_number_are_found_across_partitions(client, rows, tmp_path):
    for version in ("3.1", "3.10"):
        rows.assign(version=version).to_csv(tmp_path / f"{version}.csv")
    options = {"label": "y", "score": "a", "where": "version = '3.10'", "resamples": 0}
    assert bm.evaluate(tmp_path, scheduler=client, **options).get("roc_auc").rows == len(rows)


def test_a_parquet_file_is_cut_into_partitions(client, rows, tmp_path, monkeypatch):
    monkeypatch.setattr(_dask, "_ROWS_IN_PARTITION", 1100)
    rows.to_parquet(tmp_path / "rows.parquet", row_group_size=400)
    options = JOBS["weighted"] | {"resamples": 50}
    report = bm.evaluate(tmp_path / "rows.parquet", scheduler=client, **options)
    assert_same(report, bm.evaluate(rows, **options))


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"scheme": "stratified"}, "stratified scheme"),
        ({"interval": "delong"}, "DeLong"),
        ({"task": "ranking", "group": "user", "id": "b"}, "ids cannot be compared"),
        ({"slice_expr": {"half": "ntile(2) OVER (ORDER BY a)"}}, "window function"),
        ({"curves": "all"}, "curve"),
        ({"labels_from": "labels.csv", "id": "user"}, "labels_from"),
        ({"weight": np.ones(3000)}, "weight column is given by name"),
        ({"weight": "nothing"}, 'no column "nothing"'),
    ],
)
def test_what_cannot_run_is_refused_by_name(client, rows, options, name):
    with pytest.raises(bm.InputError, match=name):
        bm.evaluate(dd.from_pandas(rows, 2), label="y", score="a", scheduler=client, **options)


def test_other_analyses_refuse_a_dask_frame(rows):
    with pytest.raises(bm.InputError, match="only evaluate takes a Dask DataFrame"):
        bm.best_threshold(dd.from_pandas(rows, 2), label="y", score="a")


def test_the_workers_of_a_host_take_its_gpus_in_turn():
    workers = {f"tcp://{host}:{port}": None for host in ("a", "b") for port in (71, 72, 73)}
    assert [gpu_of_worker(worker, workers, 2) for worker in workers] == [0, 1, 0, 0, 1, 0]


def test_eight_workers_of_dask_cuda_use_eight_gpus():
    orders = {f"tcp://a:7{n}": np.roll(range(8), -n) for n in range(8)}
    workers = {worker: ",".join(map(str, order)) for worker, order in orders.items()}
    assert [orders[each][gpu_of_worker(each, workers, 8)] for each in workers] == [*range(8)]


@pytest.mark.cuda
def test_workers_use_their_gpus(client, rows):
    options = {"label": "y", "score": "a", "metrics": "roc_auc", "resamples": 8}
    report = bm.evaluate(dd.from_pandas(rows[:200], 2), scheduler=client, device="cuda", **options)
    assert report.backend == "cuda"
    assert_same(report, bm.evaluate(rows[:200], device="cpu", **options))


def test_a_call_within_a_task_does_not_wait_for_its_own_thread():
    def evaluate():
        frame = dd.from_pandas(table(400), npartitions=2)
        return bm.evaluate(frame, label="y", score="a", resamples=0).get("roc_auc").rows

    one_thread = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.Client(processes=False, set_as_default=False, **one_thread) as own:
        assert own.submit(evaluate).result(60) == 400


def test_partitions_share_the_steps_before_them(monkeypatch):
    calls = []
    rows = table(400)

    def predict(part):
        calls.append(len(part))
        return part

    def no_client():
        raise ValueError

    monkeypatch.setattr(distributed, "get_client", no_client)
    frame = dd.from_pandas(rows, npartitions=1).map_partitions(predict, meta=rows[:0])
    report = bm.evaluate(frame.repartition(npartitions=8), label="y", score="a", resamples=0)
    assert (report.get("roc_auc").rows, calls) == (400, [400])

"""Two executors on loopback give the report of all rows in memory, classic or through Connect."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import bulkmetrics as bm
from conftest import peer
from jobs import JOBS, assert_same, table

peer("pyspark")
functions = peer("pyspark.sql.functions")
BINARY = {"label": "y", "score": "a", "metrics": "roc_auc,average_precision", "resamples": 50}


@pytest.fixture(scope="module")
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def spark(tmp_path_factory, port):
    import pyspark

    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(folder),
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_HOME", pyspark.__path__[0])
        patch.setenv("SPARK_SCALA_VERSION", "2.13")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.chdir(folder)
        handler = signal.getsignal(signal.SIGINT)
        builder = pyspark.sql.SparkSession.builder.master("local-cluster[2,1,1024]")
        with builder.config(map=settings).getOrCreate() as session:
            yield session
        signal.signal(signal.SIGINT, handler)


@pytest.fixture(autouse=True)
def nothing_stays_cached(spark):
    yield
    assert spark.sparkContext._jsc.getPersistentRDDs().isEmpty()


@pytest.fixture(scope="module")
def rows():
    return table()


@pytest.fixture(scope="module")
def frame(spark, rows):
    """It has an empty partition, a tiny one and a large one."""
    parts = [spark.createDataFrame(each).coalesce(1) for each in (rows[:5], rows[5:])]
    return parts[0].where("w < 0").union(parts[0]).union(parts[1])


@pytest.mark.parametrize("job", ["paired", "classes", "ranking", "formulas"])
def test_partitions_equal_the_whole(frame, rows, job):
    options = JOBS[job] | {"resamples": 50, "figures": False}
    report = bm.evaluate(frame, **options)
    assert report.to_dict()["backend_note"] == "on Spark executors"
    assert_same(report, bm.evaluate(rows, **options))


def test_one_huge_tie_under_a_small_limit(frame, rows):
    options = BINARY | {"compute": {"a": "greatest(b, 0.85)"}}
    assert_same(bm.evaluate(frame, memory_limit="40kB", **options), bm.evaluate(rows, **options))


def test_vectors_decimals_and_timestamps_and_no_other_column(frame, rows):
    from pyspark.ml.functions import array_to_vector

    typed = frame.select(
        functions.expr("array_position(array('cat', 'dog', 'eel'), pet) - 1").alias("class"),
        array_to_vector(functions.array("cat", "dog", "eel")).alias("p.all"),
        functions.col("a").cast("decimal(3, 2)"),
        functions.timestamp_seconds(functions.col("late").cast("int") * 86400).alias("day"),
        functions.raise_error("this column is not in use").cast("int").alias("other"),
    )
    options = {"metrics": "log_loss", "resamples": 0}
    report = bm.evaluate(
        typed, label="class", class_scores="p.all", weight="a", slices="day", **options
    )
    wanted = bm.evaluate(
        rows, label="pet", class_scores=["cat", "dog", "eel"], weight="a", slices="late", **options
    )
    assert [each.value for each in report.results] == pytest.approx(
        [each.value for each in wanted.results]
    )
    assert report.results[-1].slice["day"].startswith("1970-01-02")


def test_a_retried_task_and_a_lost_executor_count_no_row_twice(spark, tmp_path, monkeypatch):
    """Each time that the source is read, all of its values are another number."""

    def unsteady(batches):
        import time

        import pyarrow as pa

        for batch in batches:
            yield pa.record_batch({"v": [time.time() % 1000] * len(batch)})
        if not (tmp_path / "failed").exists():
            (tmp_path / "failed").touch()
            raise RuntimeError("a task fails once, after it gave its rows")

    from bulkmetrics._run.spark import _SparkScheduler

    load, loads = _SparkScheduler.load, []

    def load_and_lose(self, *given):
        loads.append(load(self, *given))
        if len(loads) == 1:
            executors = spark.sparkContext.parallelize(range(8), 8).map(
                lambda _: Path(f"/proc/{os.getppid()}/stat").read_text().split()[3]
            )
            for process in set(executors.collect()):
                os.kill(int(process), signal.SIGKILL)
        return loads[-1]

    monkeypatch.setattr(_SparkScheduler, "load", load_and_lose)
    source = spark.range(1000, numPartitions=2).mapInArrow(unsteady, "v double")
    report = bm.evaluate(source, value="v", resamples=0)
    assert (report.get("mean").rows, len(loads)) == (1000, 2)


def test_bad_input_gets_the_usual_message(frame):
    with pytest.raises(bm.InputError, match='did you mean "amount"'):
        bm.evaluate(frame, value="amont")
    with pytest.raises(bm.InputError, match="the columns are"):
        bm.evaluate(frame)
    with pytest.raises(bm.InputError, match="only evaluate"):
        bm.best_threshold(frame, label="y", score="a")
    with pytest.raises(bm.InputError, match="part"):
        bm.evaluate(frame, label="y", score="part")
    with pytest.raises(bm.InputError, match="negative"):
        bm.evaluate(frame, weight="amount", **BINARY)
    with pytest.raises(bm.InputError, match="pass the DataFrame first"):
        bm.evaluate(label=frame.y, score=frame.a)


def test_names_that_differ_only_in_case(frame):
    both = frame.selectExpr("amount AS x", "0 AS X")
    assert bm.evaluate(both, value="X", resamples=0).get("mean").value == 0


def test_an_interrupt_frees_the_cache(frame):
    def interrupt(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bm.evaluate(frame, progress=interrupt, **BINARY)


def test_spark_connect(port):
    program = f"""
import bulkmetrics as bm
from pyspark.sql import SparkSession
from jobs import assert_same, table
rows = table()
frame = SparkSession.builder.remote("sc://127.0.0.1:{port}").getOrCreate().createDataFrame(rows)
assert_same(bm.evaluate(frame, **{BINARY}), bm.evaluate(rows, **{BINARY}))
"""
    subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[1], check=True)


def test_an_executor_uses_the_gpu_that_it_was_given():
    from bulkmetrics._run.spark_worker import assigned_gpu

    cases = [
        ([], None),
        (["2"], None),
        (["5"], "4,5"),
        (["3"], "GPU-1a"),
        (["GPU-b"], "GPU-a,GPU-b"),
    ]
    assert [assigned_gpu(*each) for each in cases] == [None, 2, 1, 0, 1]

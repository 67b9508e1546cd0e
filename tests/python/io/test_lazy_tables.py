"""Lakehouse tables are read through their logs, and lazy tables in batches."""

import deltalake
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest
from pyiceberg.catalog.sql import SqlCatalog

import bulkmetrics as bm
from bulkmetrics._run.stream import Stream

OLD = pa.table({"v": [0.0] * 4, "day": [1, 1, 2, 2]})
NEW = pa.table({"v": [1.0, 1, 0], "day": [1, 2, 2]})


def mean(data, **options):
    found = bm.evaluate(data, value="v", resamples=0, **options).get("mean")
    return found.rows, found.value


def test_a_delta_table_is_read_at_its_last_version(tmp_path):
    folder = tmp_path / "lake" / "scores"
    for table in (OLD, NEW):
        deltalake.write_deltalake(folder, table, mode="overwrite", partition_by="day")
    (tmp_path / "link").symlink_to(folder / "day=2")
    assert mean(folder) == mean(f"{folder}/") == mean(deltalake.DeltaTable(folder)) == (3, 2 / 3)
    assert mean(deltalake.DeltaTable(folder, version=0)) == (4, 0)
    assert mean(folder, where="day = 2") == (2, 0.5)
    parts = [folder / "day=2", folder / "*/*.parquet", next(folder.glob("*/*.parquet"))]
    for data in (*parts, folder.parent, tmp_path / "link"):
        with pytest.raises(bm.InputError, match=r"Delta table .*scores.* pass that folder"):
            mean(data)


def test_an_iceberg_table_is_read_through_its_catalog(tmp_path):
    catalog = SqlCatalog("own", uri="sqlite:///:memory:", warehouse=tmp_path.as_uri())
    catalog.create_namespace("n")
    table = catalog.create_table("n.scores", OLD.schema)
    table.append(OLD)
    table.overwrite(NEW)
    assert mean(table) == (3, 2 / 3)
    assert mean(table.scan("day = 2")) == (2, 0.5)
    for data in ("**/*.parquet", "n*/scores/data"):
        with pytest.raises(bm.InputError, match="pyiceberg"):
            mean(tmp_path / data)
    catalog.close()


def test_a_hudi_table_is_refused(tmp_path):
    (tmp_path / ".hoodie").mkdir()
    (tmp_path / ".hoodie" / "hoodie.properties").touch()
    pa.parquet.write_table(NEW, tmp_path / "a.parquet")
    with pytest.raises(bm.InputError, match="Hudi"):
        mean(tmp_path)


@pytest.mark.parametrize(
    "opened",
    [
        pa.dataset.dataset,
        pl.scan_parquet,
        duckdb.read_parquet,
        lambda path: pa.parquet.read_table(path).to_reader(50_000),
    ],
)
def test_a_lazy_table_comes_in_batches(tmp_path, monkeypatch, opened):
    random, path = np.random.default_rng(0), str(tmp_path / "a.parquet")
    table = pa.table({"y": random.random(300_000) < 0.5, "s": random.random(300_000)})
    pa.parquet.write_table(table, path)
    sizes, add = [], Stream.add
    monkeypatch.setattr(
        Stream,
        "add",
        lambda self, part: (sizes.append(part.label.values[0].shape), add(self, part)),
    )
    options = {"label": "y", "score": "s", "metrics": "roc_auc", "resamples": 0}
    found = bm.evaluate(opened(path), **options, memory_limit="4MB").get("roc_auc")
    assert found.value == pytest.approx(bm.evaluate(table, **options).get("roc_auc").value)
    assert max(sizes) < (100_000,)
    assert sum(size for (size,) in sizes) == 300_000

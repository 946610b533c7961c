"""A folder of Parquet files gives the result of the one table, on threads or on a cluster."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from cmeans_ext.tables import folder

FIT = "-k 3 --method fcm --m 2 --scale --init first --truth species --json"


@pytest.fixture
def parts(cmeans, monkeypatch):
    """Iris with an ID and an empty cell: whole, and in twelve uneven files, one empty."""
    monkeypatch.setattr(folder, "_CHUNK_CELLS", 100)
    table = pl.read_csv("iris.csv").with_row_index("id")
    table[70, "petal_width"] = None
    table.write_parquet("whole.parquet")
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    cuts = [0, 1, 1, 60, 65, 70, 80, 90, 100, 110, 120, 130, 150]
    for number, (start, stop) in enumerate(pairwise(cuts)):
        table[start:stop].write_parquet(f"parts/part.{number}.parquet", row_group_size=20)
    return cmeans(f"fit whole.parquet {FIT} -o whole.csv").json


def assert_same(found, expected):
    for key in ("features", "sizes", "n_empty_cells", "confusion"):
        assert found[key] == expected[key]
    for key in ("objective", "centers", "f"):
        np.testing.assert_allclose(found[key], expected[key], rtol=1e-4)
    pd.testing.assert_frame_equal(pd.read_csv("parts.csv"), pd.read_csv("whole.csv"), atol=1e-4)


def test_a_folder_needs_no_set_up(cmeans, parts):
    found = cmeans(f"fit parts {FIT} -o parts.csv --report r.html --save-model m.json").json
    assert_same(found, parts)
    assert cmeans("predict m.json parts --json").json["sizes"] == parts["sizes"]


def test_a_running_cluster_does_the_work(cmeans, parts):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        line = f"fit parts {FIT} -o parts.csv --scheduler {cluster.scheduler_address}"
        assert_same(cmeans(line).json, parts)
        assert (n_tasks := cluster.scheduler.n_tasks) > 0
        cmeans(f"fit whole.parquet {FIT} --save-model m.json")
        line = f"predict m.json parts --json --scheduler {cluster.scheduler_address}"
        assert cmeans(line).json["sizes"] == parts["sizes"]
        assert cluster.scheduler.n_tasks > n_tasks


ROWS = np.random.default_rng(0).normal(size=(60, 4)) + 9 * (np.arange(60) % 2)[:, None]
PLAIN = pl.DataFrame(ROWS, list("abcd"))
J = pytest.approx(sum(np.var(ROWS[j::2], axis=0).sum() * 30 for j in (0, 1)), rel=1e-5)


@pytest.fixture
def save(cmeans, monkeypatch):
    """Writes tables as the files of the folder f, of which only 20 rows are looked at."""
    monkeypatch.setattr(folder, "HEAD_ROWS", 20)

    def write(*tables):
        Path("f").mkdir()
        for number, table in enumerate(tables):
            table.write_parquet(f"f/{number}.parquet")

    return write


@pytest.mark.parametrize(
    ("first", "later", "reason"),
    [(pl.String, "x", "text"), (pl.Null, "01000", "codes"), (pl.Float64, None, "empty")],
)
def test_a_column_that_begins_empty_is_judged_by_its_later_cells(
    cmeans, save, first, later, reason
):
    blank = pl.lit(None, first)
    save(PLAIN[:30].with_columns(e=blank), PLAIN[30:].with_columns(e=pl.lit(later)))
    run = cmeans("fit f -k 2 --json")
    assert run.json["objective"] == J
    assert f"e ({reason}" in run.err


def test_a_column_of_numbers_may_begin_empty(cmeans, save):
    save(PLAIN[:30].with_columns(d=None), PLAIN[30:])
    assert cmeans("fit f -k 2 --json").json["n_empty_cells"] == 30


def test_a_late_cell_that_is_no_number_is_named_with_its_file(cmeans, save, monkeypatch):
    monkeypatch.setattr(folder, "_CHUNK_CELLS", 100)
    save(PLAIN[:30].with_columns(e=pl.lit("1.5")), PLAIN[30:].with_columns(e=pl.lit("oops")))
    error = cmeans("fit f -k 2", status=1).err
    assert "column e, in 1.parquet" in error
    assert "'oops'" in error


@pytest.mark.parametrize("narrow", [pl.Int64, pl.Float32])
def test_the_types_of_the_files_are_widened(cmeans, save, narrow):
    save(
        *(
            part.with_columns(e=pl.lit(3, t))
            for part, t in ((PLAIN[:30], narrow), (PLAIN[30:], None))
        )
    )
    assert cmeans("fit f -k 2 --json").json["objective"] == J


@pytest.mark.parametrize("writer", ["polars", "pandas"])
@pytest.mark.parametrize("keys", [["x", "y"], [1990, 2024]])
def test_the_keys_of_subfolders_are_kept_but_are_no_features(cmeans, writer, keys):
    table = PLAIN.with_columns(g=pl.Series(keys * 30))
    if writer == "polars":
        table.write_parquet("f", partition_by="g")
    else:
        table.to_pandas().to_parquet("f", partition_cols=["g"])
    assert cmeans("fit f -k 2 --json -o out.csv").json["objective"] == J
    assert pl.read_csv("out.csv").select("g", "cluster").unique().sort("g")["g"].to_list() == keys


@pytest.mark.parametrize("place", ["f", "one.parquet"])
@pytest.mark.parametrize("kind", [pl.List(pl.Float32), pl.Array(pl.Float64, 4)], ids=str)
def test_a_column_of_vectors_gives_a_feature_for_each_element(cmeans, save, place, kind):
    table = pl.DataFrame({"score": ROWS[:, 0], "v": pl.Series(ROWS).cast(kind)})
    table.write_parquet("full.parquet")
    assert cmeans("fit full.parquet -k 2 --columns v --json").json["objective"] == J
    table = table.with_columns(pl.when(pl.int_range(60) < 59).then("v"))
    save(table[:25], table[25:])
    table.write_parquet("one.parquet")
    found = cmeans(f"fit {place} -k 2 --json -o out.csv --save-model m.json").json
    assert found["features"] == ["score", "v_1", "v_2", "v_3", "v_4"]
    assert (found["sizes"], found["n_empty_cells"]) == ([30, 30], 4)
    np.testing.assert_allclose(pl.read_csv("out.csv")[:59, 1:5], ROWS[:59], rtol=1e-6)
    assert cmeans(f"predict m.json {place} --json").json["sizes"] == [30, 30]
    some = cmeans(f"fit {place} -k 2 --columns v_4,score,v_2 --json").json
    np.testing.assert_allclose(some["centers"], np.array(found["centers"])[:, [4, 0, 2]], rtol=1e-5)


def test_a_column_named_like_an_element_is_no_part_of_the_vector(cmeans):
    pl.DataFrame({"v_1": ROWS[:, 0], "v": ROWS}).write_parquet("one.parquet")
    assert cmeans("fit one.parquet -k 2 --ignore v --json").json["features"] == ["v_1"]


def test_vectors_of_unequal_lengths(cmeans, save):
    tables = [pl.DataFrame({"v": rows.tolist()}) for rows in (ROWS, ROWS[:, :3])]
    save(*tables)
    pl.concat(tables).write_parquet("one.parquet")
    assert "has 3 numbers, not 4" in cmeans("fit f -k 2", status=1).err
    assert "v (lists of unequal lengths)" in cmeans("fit one.parquet -k 2", status=1).err


def test_folders_that_are_no_table(cmeans, parts):
    assert "would change parts" in cmeans("fit parts -k 2 -o parts/out.parquet", status=2).err
    pl.DataFrame({"other": [1.0]}).write_parquet("parts/extra.parquet")
    assert "has column" in cmeans("fit parts -k 2", status=1).err
    Path("empty").mkdir()
    assert "no .parquet file" in cmeans("fit empty -k 2", status=1).err

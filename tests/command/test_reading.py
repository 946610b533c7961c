"""A table as people save it gives the clean table's numbers, or a message that names the cause."""

import datetime
import gzip
import re

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt

from cmeans_ext.tables import choose_columns, read, read_table

NAN = np.nan
HEADER = ["town", "income", "rate", "size"]
TOWNS = ["Ayr", "Bath", "Cork East", "Derby", "Ely", "Fife", "Goole", "Hull"]
VALUES = np.array(
    [
        [1234.5, 0.25, 12],
        [980.25, 0.5, 7],
        [15300.75, -1.5, 30],
        [2100.5, 2.75, 7],
        [640.5, 3.5, 18],
        [7777.25, 0.75, 41],
        [3050.5, 1.25, 9],
        [12.5, 4.5, 22],
    ]
)


def text(separator=",", number="{:.10g}".format, header=HEADER, name=str):
    rows = [[name(town), *map(number, row)] for town, row in zip(TOWNS, VALUES, strict=True)]
    return "".join(separator.join(row) + "\n" for row in ([header] if header else []) + rows)


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


CLEAN = text()


@pytest.fixture
def load(tmp_path):
    def load(content, name="t.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return choose_columns(read_table(str(path), **options))

    return load


SAME = {
    "semicolons": text(";"),
    "tabs": text("\t"),
    "pipes": text("|"),
    "spaces": text("   ", name='"{}"'.format),
    "space after comma": text(", ", name='"{}"'.format),
    "decimal commas": text(";", german),
    "decimal commas, tabs": text("\t", german),
    "decimal commas, quoted": text(",", lambda v: f'"{german(v)}"'),
    "thousands commas": text(",", '"{:,.2f}"'.format),
    "thousands spaces": text(";", lambda v: german(v).replace(".", "\u202f")),
    "thousands apostrophes": text(";", lambda v: f"{v:,.2f}".replace(",", "'")),
    "currency": text(",", lambda v: f"${v}" if v > 0 else f"(${-v})"),
    "trailing minus": CLEAN.replace("-1.5", "1.5-"),
    "percent": text(",", "{}%".format),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "full-width digits": CLEAN.replace("980", "９８０"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": text("\t").encode("utf-16"),
    "title": "Towns, by income, in 2024, all, revised\n\n" + CLEAN,
    "padded title": "Towns,,,\n,,,\n" + CLEAN,
    "export details": "Source,Census\nRows,8\nMade,2024-01-31\n\n" + CLEAN,
    "sep line": "sep=;\n" + text(";"),
    "comments": "# made by hand\n# in 2024\n" + CLEAN,
    "group names": ",money,,other\n" + CLEAN,
    "units": CLEAN.replace("size\n", "size\n,(EUR),%,km\n"),
    "dashes for units": CLEAN.replace("size\n", "size\n,-,-,-\n"),
    "empty rows": CLEAN.replace("Derby", "\n,,,\n  \nDerby") + "\n,,,\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "margin": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "footnotes": CLEAN + "\nSource: the census\nAll figures are rounded\n",
    "total": CLEAN + "Total," + ",".join(map(str, VALUES.sum(0))) + "\n",
    "nameless total": CLEAN + "," + ",".join(map(str, VALUES.sum(0))) + "\n",
    "stray quote": CLEAN.replace("Bath", 'Bath 5" pipe'),
    "line break in a cell": CLEAN.replace("Bath", '"Bath\nSpa"'),
    "doubled tabs": text("\t").replace("Ely\t", "Ely\t\t"),
    "pandas index": pd.DataFrame(VALUES, columns=HEADER[1:]).to_csv(),
    "filtered index": pd.DataFrame(VALUES, [3, 90, 4, 17, 8, 55, 2, 31], HEADER[1:]).to_csv(),
    "R row names": text(" ", header=['"income"', '"rate"', '"size"'], name='"{}"'.format),
}


@pytest.mark.parametrize("form", SAME)
def test_saved_forms_read_as_the_clean_file(load, form):
    data = load(SAME[form])
    assert data.features == HEADER[1:]
    np.testing.assert_array_equal(data.X, VALUES)


@pytest.mark.parametrize(
    ("content", "features"),
    [
        (text(header=None), ["V2", "V3", "V4"]),
        ("Towns\n" + text(header=None), ["V2", "V3", "V4"]),
        (text(header=["town", "2019", "2020", "2021"]), ["2019", "2020", "2021"]),
        (text(header=["", "2020", "2010", "1990"]), ["2020", "2010", "1990"]),
        (text(header=["town", "x", "x", ""]), ["x", "x_2", "V4"]),
        (text(header=["town", "*", "^a.*$", "Na"]), ["*", "^a.*$_", "Na"]),
        (pd.DataFrame(VALUES).to_csv(), ["0", "1", "2"]),
        (
            "8 3\n" + pd.DataFrame(VALUES).to_csv(sep=" ", header=False, index=False),
            ["V1", "V2", "V3"],
        ),
    ],
)
def test_headers(load, content, features):
    data = load(content)
    assert data.features == features
    np.testing.assert_array_equal(data.X, VALUES)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1,5\n2,25\n3\n", [[1.5], [2.25], [3]]),
        ("1,5\n2,25\n7,3\n", [[1, 5], [2, 25], [7, 3]]),
        ("100 200\n300 400\n", [[100, 200], [300, 400]]),
        ("1,5 2,5\n3,5 4,5\n", [[1.5, 2.5], [3.5, 4.5]]),
        ("a\tb\tc\n1\t\t3\n4\t5\t6\n\t8\t9\n", [[1, NAN, 3], [4, 5, 6], [NAN, 8, 9]]),
        ("a,b\n5,NA\n,\n?,4\n#N/A,1\n", [[5, NAN], [NAN, NAN], [NAN, 4], [NAN, 1]]),
        ("a;b\n1.234;2,5\n12.000;3,5\n", [[1234, 2.5], [12000, 3.5]]),
        ("a;b\n1.234;2.5\n12.000;3.5\n", [[1.234, 2.5], [12, 3.5]]),
        ('a,b\n"1,234",2\n"12,000",3\n', [[1234, 2], [12000, 3]]),
        ("n,a,b\nx,5,2\ny,3,4\nz,,\n", [[5, 2], [3, 4], [NAN, NAN]]),
        ("n,a,b\nx,,2\ny,3,4\nz,1,1\n", [[NAN, 2], [3, 4], [1, 1]]),
        (",,2\n1,3,4\n7,1,1\n", [[NAN, NAN, 2], [1, 3, 4], [7, 1, 1]]),
        ("n,a\nBP,5\nEni,2\nShell,9\nTotal,4\n", [[5], [2], [9], [4]]),
        ("5,2\n  \n\n3,4\n", [[5, 2], [3, 4]]),
        ("Title\nx,y\n5,2\n3,4\n", [[5, 2], [3, 4]]),
        ("nan nan\n5 2\n3 4\n", [[NAN, NAN], [5, 2], [3, 4]]),
        ("date,x\n45311,2\n45311,7\n45400,1\n", [[2], [7], [1]]),
        ("0\n1\n2\n3\n4\n5\n", [[0], [1], [2], [3], [4], [5]]),
    ],
)
def test_small_tables(load, content, expected):
    np.testing.assert_array_equal(load(content).X, expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows of data"),
        ("a,b\nx,y\nz,w\n", "no column of numbers"),
        (CLEAN.replace("2.75", "2.7S"), "line 5, column rate: '2.7S' is not a number"),
        (CLEAN.replace("1234.5", "about 1200"), "line 2, column income"),
        (text(header=None).replace("0.25,12", "O.25,12"), "line 1, column V3"),
        ("n,x\na,oops\nb,2\nc,7\nd,1\n", "line 2, column x"),
        (CLEAN.replace("Bath", '"Bath\nSpa"').replace("2.75", "x"), "line 6, column rate"),
        (CLEAN.replace("2.75", "inf"), "line 5, column rate: the value is infinite"),
        (CLEAN.replace("2.75", "27%"), "line 5, column rate: '27%'"),
        (CLEAN.replace("2100.5", "2,100.5"), "line 5 has more cells"),
        ("x,y\n" + "1.5,2\n" * 20_000 + "1,2,3\n", "line 20002 has more cells"),
        ("1.5 2 3\n4 5 9\n7 8\n1 1 1\n", "line 3 has fewer than 3 cells"),
        (CLEAN.replace("Ely", '"Ely'), "line 6: a quotation mark"),
        ("a;b\n1,234;2\n12,000;3\n", "--decimal"),
        ("a;b\n1.234;2\n12.000;3\n", "--decimal"),
        ("0,1,2\n4,1,3\n2,2,0\n9,1,4\n", "--header 1 or --header none"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_name_the_cause(load, content, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        load(content)


def test_options_settle_what_is_ambiguous(load):
    assert load("a;b\n1,234;2\n12,000;3\n", decimal=",").X[0, 0] == 1.234
    assert load("a;b\n1,234;2\n12,000;3\n", decimal=".").X[0, 0] == 1234
    assert load("a;b\n1.234;2\n12.000;3\n", decimal=",").X[0, 0] == 1234
    assert len(load("0,1,2\n4,1,3\n2,2,0\n9,1,4\n", header=0).X) == 4
    assert len(load("0,1,2\n4,1,3\n2,2,0\n9,1,4\n", header=1).X) == 3
    assert load("größe\n1\n5\n".encode("cp850"), encoding="cp850").features == ["größe"]
    assert load("1:2\n5:4\n", separator=":").X.shape == (2, 2)


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "utf-16"])
def test_chinese(load, encoding):
    data = load("地区,收入,支出\n北京,8.5,2\n上海,3,4\n".encode(encoding))
    assert data.features == ["收入", "支出"]
    assert data.names.to_list() == ["北京", "上海"]


SHUFFLED = np.random.default_rng(0).permutation(30)


@pytest.mark.parametrize(
    ("name", "cells", "is_feature"),
    [
        ("n", np.arange(1, 31), False),
        ("n", np.arange(1001, 1031), False),
        ("n", SHUFFLED, False),
        ("CustomerID", SHUFFLED * 7, False),
        ("patient_id", SHUFFLED // 2, False),
        ("id", [*SHUFFLED[:-1], "A7"], False),
        ("学号", SHUFFLED * 7, False),
        ("No.", SHUFFLED * 7, False),
        ("place", [f"{v:05}" for v in SHUFFLED * 7], False),
        ("n", SHUFFLED * 7, True),
        ("NO", SHUFFLED / 8, True),
        ("ID", SHUFFLED / 8, True),
        ("lipid", SHUFFLED * 7, True),
        ("index", SHUFFLED // 3, True),
    ],
)
@pytest.mark.parametrize("first", [True, False])
def test_identifiers_are_no_features(load, name, cells, is_feature, first):
    frame = pd.DataFrame({name: cells, "x": SHUFFLED / 4})
    data = load((frame if first else frame.iloc[:, ::-1]).to_csv(index=False))
    assert (name in data.features) == is_feature
    assert (name in data.set_aside) != is_feature


def test_a_rare_spelling_is_no_class_of_its_own(tmp_path):
    classes = ["rock"] * 20 + ["Rock.", " rock ", "NA", "None"]
    pd.DataFrame({"x": 0.5, "kind": classes}).to_csv(tmp_path / "t.csv", index=False)
    data = choose_columns(read_table(str(tmp_path / "t.csv")), truth="kind")
    assert data.truth.to_list() == ["rock"] * 22 + [None, "None"]
    assert data.notes == ["Class 'Rock.' is taken for 'rock'."]


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "cover"
    book.active.append(["Made in", 2024])
    sheet = book.create_sheet("towns")
    sheet.append([None, "Towns"])
    sheet.append([])
    sheet.append([None, "town", "code", "seen", 2019, 2020, 2021])
    for town, row in zip(TOWNS, VALUES.tolist(), strict=True):
        sheet.append([None, town, "007", datetime.date(2024, 1, 31), *row])
    sheet["E5"] = "980.25"  # a number stored as text
    book.create_sheet("other").append([5, 3])
    path = str(tmp_path / "t.xlsx")
    book.save(path)

    data = choose_columns(read_table(path))
    assert data.features == ["2019", "2020", "2021"]
    np.testing.assert_array_equal(data.X, VALUES)
    assert data.table.cells.row(0)[:3] == ("Ayr", "007", datetime.date(2024, 1, 31))
    assert "Read sheet towns" in data.notes[0]
    for other in ("other", "3"):
        assert choose_columns(read_table(path, sheet=other)).X.tolist() == [[5, 3]]
    with pytest.raises(ValueError, match="its sheets are cover, towns, other"):
        read_table(path, sheet="nope")


def test_an_old_workbook(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("城镇")
    sheet.write(0, 0, "A title")
    rows = [[town, "007", *row] for town, row in zip(TOWNS, VALUES.tolist(), strict=True)]
    for i, row in enumerate([["城镇", "code", *HEADER[1:]], *rows], 2):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save(tmp_path / "t.xls")

    data = choose_columns(read_table(str(tmp_path / "t.xls"), sheet="城镇"))
    assert data.features == HEADER[1:]
    np.testing.assert_array_equal(data.X, VALUES)
    assert data.table.cells.select("城镇", "code").row(0) == ("Ayr", "007")


def test_a_stray_cell_far_out_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["ZZ900000"] = 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="row 900,000 and column 702"):
        read_table(str(tmp_path / "t.xlsx"))


def test_typed_formats(tmp_path, load):
    frame = pd.DataFrame(VALUES, [3, 90, 4, 17, 8, 55, 2, 31], HEADER[1:]).assign(town=TOWNS)
    frame.to_parquet(tmp_path / "t[1].parquet")
    pyreadstat.write_sav(frame, tmp_path / "t.sav")
    np.save(tmp_path / "t.npy", np.asfortranarray(VALUES.astype(">f4")))
    for name in ("t[1].parquet", "t.sav", "t.npy"):
        np.testing.assert_array_equal(choose_columns(read_table(str(tmp_path / name))).X, VALUES)
    np.testing.assert_array_equal(load(gzip.compress(CLEAN.encode()), "t.csv.gz").X, VALUES)


def test_spss_missing_codes_are_empty_cells_and_stay_in_the_table(tmp_path):
    path = str(tmp_path / "t.sav")
    pyreadstat.write_sav(pd.DataFrame({"q": [4.0, 99, 2]}), path, missing_ranges={"q": [99]})
    data = choose_columns(read_table(path))
    np.testing.assert_array_equal(data.X[:, 0], [4, NAN, 2])
    assert data.table.cells["q"].to_list() == [4, 99, 2]


def test_npy_is_mapped(tmp_path):
    np.save(tmp_path / "t.npy", VALUES.astype(np.float32))
    X = choose_columns(read_table(str(tmp_path / "t.npy")), truth="V3").X
    assert isinstance(X, np.memmap)
    assert X.shape == (8, 2)


def test_npy_that_is_cut_short(tmp_path, load):
    np.save(tmp_path / "whole.npy", VALUES)
    with pytest.raises(ValueError, match="cut short"):
        load((tmp_path / "whole.npy").read_bytes()[:-8], "t.npy")


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "sav", "parquet", "npy", "csv.gz"])
@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 not what it says"])
def test_damaged_files(load, suffix, content):
    with pytest.raises(ValueError, match=r"cannot be read as|is empty"):
        load(content, f"t.{suffix}")


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    path = tmp_path / "huge.csv"
    with path.open("wb") as file:
        file.truncate(read.MAX_TEXT_BYTES + 1)
    with pytest.raises(ValueError, match="over the limit"):
        read_table(str(path))


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("tables/MCDONALDS.csv", (25, 11)),
        ("tables/car_data.csv", (31, 4)),
        ("tables/Mall_Customers.csv", (200, 3)),
        ("tables/seeds_dataset.txt", (210, 8)),
        ("tables/world_bank_fossil.csv", (266, 56)),
        ("tables/car_sales.sav", (157, 24)),
        ("uci/sonar.csv", (208, 60)),
        ("uci/iris.data", (150, 4)),
        ("uci/wine.csv", (178, 14)),
        ("uci/wheat-seeds.csv", (210, 8)),
        ("uci/glass.data", (214, 10)),
        ("uci/letter-recognition.data", (20_000, 16)),
        ("uci/pendigit.txt", (10_992, 16)),
        ("genes/yeast.table2.txt", (2951, 17)),
        ("tsplib/u1060.tsp", (1060, 2)),
    ],
)
def test_public_tables(shared, name, shape):
    assert choose_columns(read_table(str(shared / name))).X.shape == shape

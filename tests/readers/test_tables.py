import io
import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from echofuse import InputError, read_table
from echofuse.domain.features import FEATURES, template_csv
from echofuse.readers.cells.limits import MAX_BYTES
from echofuse.simulate.cohort import simulate_cohort
from echofuse.tables.mapping import standardise

HEADER = ["id", "age", "gls", "sex", "seen"]
ROWS = [
    ["007", "61", "-18.5", "Male", "2024-01-31"],
    ["008", "54", "", "Female", "2024-02-01"],
    ["009", "70", "-12.25", "Male", "2024-03-04"],
]
EXPECTED = pd.DataFrame(
    {
        "id": ["007", "008", "009"],
        "age": [61.0, 54.0, 70.0],
        "gls": [-18.5, np.nan, -12.25],
        "sex": ["Male", "Female", "Male"],
        "seen": pd.to_datetime(["2024-01-31", "2024-02-01", "2024-03-04"]),
    }
)


def text(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


def workbook(**named_rows):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "dd/mm/yy"}) as book:
        for name, rows in named_rows.items():
            sheet = book.add_worksheet(name)
            for index, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(index, 0, row)
    return buffer.getvalue()


def zipped(**files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


CLEAN = text([HEADER, *ROWS])
TYPED_ROWS = [[i, float(a), float(g) if g else None, s, datetime.fromisoformat(d)] for i, a, g, s, d in ROWS]
AS_SAVED = {
    "clean": CLEAN,
    "tabs": text([HEADER, *ROWS], "\t"),
    "decimal commas": text([HEADER, *ROWS], ";").replace(".", ","),
    "spaces after commas": text([HEADER, *ROWS], ", "),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "title": "Echo lab, spring list\n\n" + CLEAN,
    "export details": "Exported,2024-04-01\nRows,3\n\n" + CLEAN,
    "separator line": "sep=;\n" + text([HEADER, *ROWS], ";"),
    "group row": "Patient,,Echo,,\n" + CLEAN,
    "units row": text([HEADER, ["", "years", "%", "", ""], *ROWS]),
    "empty rows": CLEAN.replace("\n008", "\n,,,,\n \n008") + ",,,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "header repeated": text([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "total and note": CLEAN + "Mean,61.7,-15.4,,\n\nStrain is mid-layer\n",
    "minus sign and unit": CLEAN.replace("-18.5", "−18.5 %"),
    "letter case": CLEAN.replace("-12.25,Male", "-12.25, MALE "),
    "spreadsheet error": CLEAN.replace("54,,", "54,#N/A,"),
    "day first": CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-03-04", "04/03/2024"),
    "month name": CLEAN.replace("2024-01-31", "31 Jan 2024"),
    "zipped": zipped(table=CLEAN),
    "workbook": workbook(Data=[["A title"], [], HEADER, *TYPED_ROWS]),
    "workbook with notes first": workbook(Notes=[["Read me"], ["Version", 2]], Data=[HEADER, *TYPED_ROWS]),
}


def read(content, **options):
    return read_table(content.encode() if isinstance(content, str) else content, **options)


@pytest.mark.parametrize("saved", AS_SAVED)
def test_every_way_of_saving_gives_the_same_table(saved):
    pd.testing.assert_frame_equal(read(AS_SAVED[saved]), EXPECTED)


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ('n,x\n1,"1,234"\n2,"12,345.5"\n', [1234, 12345.5]),
        ("n;x\n1,5;1.234\n2,5;987\n", [1234, 987]),
        ("n;x\n1,5;1,234\n2,5;2\n", [1.234, 2]),
        ("n;x\n1;12,5\n2;13.5\n", [12.5, 13.5]),
        ("n;x\n1;1 234,5\n2;(3,5)\n", [1234.5, -3.5]),
        ("x\n1,5\n2,25\n", [1.5, 2.25]),
        ("n x\n1  2.5\n2  3.5\n", [2.5, 3.5]),
    ],
)
def test_decimal_and_thousands_marks(content, values):
    assert read(content)["x"].tolist() == values


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "Müller Größe décès âge São µmol/l °C kg/m² Åsa ÖZ O’Neil año Hôpital ääni AÇÃO"),
        ("gb18030", "男 男女 是 否 年龄 高血压 王喆 刘玥"),
    ],
)
def test_one_word_shows_the_encoding(encoding, words):
    for word in words.split():
        for rows in ([[word, "61"]], [[word, "61"]] * 50, [["x", "61"]] * 900 + [[word, "61"]]):
            assert read(text([["name", "age"], *rows]).encode(encoding))["name"].iloc[-1] == word


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("gb18030", "A型"), ("gb18030", "℃"), ("cp1252", "Müller ÅÖ"), ("cp1251", "муж")],
)
def test_letters_that_the_file_does_not_settle_are_never_garbled(encoding, words):
    with pytest.raises(InputError, match=r'encoding.*Save it as "CSV UTF-8"'):
        read(text([["name", "age"], *([word, "61"] for word in words.split())]).encode(encoding))


@pytest.mark.parametrize(
    ("encoding", "words"), [("cp1252", "Müller Jörg Bäcker Schön ÅÖ"), ("gb18030", "男 女 A型 B超 刘玥 ℃")]
)
def test_other_words_settle_a_doubtful_one(encoding, words):
    table = read(text([["name", "age"], *([word, "61"] for word in words.split())]).encode(encoding))
    assert table["name"].tolist() == words.split()


@pytest.mark.parametrize("rows", [1, 2, 30])
@pytest.mark.parametrize(("sign", "encoding"), [("−", "utf-8"), ("–", "cp1252")])
def test_typographic_minus_signs_are_not_taken_for_garbled_text(sign, encoding, rows):
    plain = simulate_cohort(30).head(rows).filter(regex="pss|ssr|age").to_csv(index=False)
    pd.testing.assert_frame_equal(read(plain.replace("-", sign).encode(encoding)), read(plain))


def test_a_date_that_reads_both_ways_is_not_guessed():
    assert read("seen,age\n01/02/2024,61\n")["seen"].tolist() == ["01/02/2024"]


def test_long_identifiers_stay_distinct():
    assert read("patient_id,age\n900000000000000001,61\n900000000000000002,54\n")["patient_id"].nunique() == 2


def test_a_table_without_a_header_keeps_its_first_row():
    assert read("63,1,?\n67,0,2.5\n").fillna(-1).to_dict("list") == {
        "column_1": [63, 67],
        "column_2": [1, 0],
        "column_3": [-1, 2.5],
    }


def test_one_patient_written_down_the_page():
    patient = read("Feature,Value\nAge,61\nSex,male\nPSS 1,-18.5\nHTN,yes\n")
    assert patient.iloc[0][["Age", "Sex", "PSS 1", "HTN"]].tolist() == [61, "male", -18.5, "yes"]


@pytest.mark.parametrize("segments", [["1", "2", "3", "4"], ["basAnt", "midAnt", "apAnt", "apex"]])
def test_groups_above_repeated_names_are_joined_to_them(segments):
    rows = [["", "PSS", "", "", "", "TP", "", "", ""], ["id", *segments, *segments], ["1", *"56785678"]]
    assert list(read(text(rows))) == ["id", *(f"{group} {n}" for group in ("PSS", "TP") for n in segments)]


def test_the_filled_template_reads_back():
    patient = simulate_cohort(1)[["patient_id", "strain_source", *FEATURES, "chd"]]
    pd.testing.assert_frame_equal(read(template_csv() + patient.to_csv(header=False, index=False)), patient)


MEASUREMENTS = "n,x\n" + "".join(f"{n},{n}.5\n" for n in range(10))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"%PDF-1.7 ...", "PDF"),
        (b'[{"age": 61}]', "not a table"),
        ("age,sex\n", "no rows"),
        (CLEAN[:-20], "Row 4 has 3 cells"),
        (CLEAN.replace("-18.5", "-18,5"), "Row 2 has 6 cells"),
        (CLEAN.replace("Female", '"Female'), "quotation mark"),
        (MEASUREMENTS.replace("3.5", "about 3.5"), 'Row 5 of column "x" holds text'),
        (MEASUREMENTS.replace("3.5", "1e999"), "too large"),
        (MEASUREMENTS.replace("3.5", "-1e308"), "too large"),
        ("n,x\n1,70 kg\n2,150 lb\n", "one unit"),
        ("n;x\n1;1,234\n2;2,345\n", "decimals or thousands"),
        (workbook(A=[HEADER, *TYPED_ROWS], B=[HEADER, *TYPED_ROWS]), "both hold data"),
        (workbook(A=[HEADER, *TYPED_ROWS])[:-50], "cut short"),
        (workbook(A={0: ["x"], 1: [1], 4100: [None] * 1500 + [1]}), "limit of 6,000,000 cells"),
        (workbook(A={0: ["x"], 1: [1], 999_999: [None] * 1500 + [1]}), "more than the limit"),
        (workbook(A=[["x" * 32_000] * 100] * 300), "more than the limit"),
        (workbook(A={3: [None, "x"]} | {n + 4: [None, n or "?!"] for n in range(9)}), 'Row 5 of column "x"'),
        (workbook(A=[]), "empty"),
        (zipped(a=CLEAN, b=CLEAN), "holds 2 files"),
        (zipped(a=bytes(MAX_BYTES + 1)), "unpacks to more"),
        (",".join("x" * 2001) + "\n" + ",".join("1" * 2001), "2,000 columns"),
        ('<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "document type"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 32 else "file",
)
def test_a_refusal_names_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_sheet_can_be_named():
    assert read(workbook(A=[["x"], [1]], Later=[["x"], [2]]), sheet="later")["x"].tolist() == [2]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(*[st.floats(-1e6, 1e6).map(lambda x: round(x, 2))] * 3), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", "."), ("|", ".")]),
)
def test_numbers_survive_any_dialect(rows, dialect):
    table = pd.DataFrame(rows, columns=["first", "second", "third"])
    assert read(table.to_csv(sep=dialect[0], decimal=dialect[1], index=False)).equals(table)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.sampled_from(list(AS_SAVED)), st.floats(0, 1), st.integers(0, 12), st.binary(max_size=6))
def test_damage_gives_a_table_or_a_refusal(saved, where, removed, inserted):
    data = AS_SAVED[saved].encode() if isinstance(AS_SAVED[saved], str) else AS_SAVED[saved]
    cut = int(where * len(data))
    try:
        table = read_table(data[:cut] + inserted + data[cut + removed :])
    except InputError:
        return
    assert len(table) > 0
    assert table.columns.is_unique


WIDE = [["id", "sex", "HTN", "age", "PSS 1", "tp_3"], *([n, "M", "Y", "61", "-18", "0.4"] for n in "123")]
LONG = [["id", "segment", "strain", "age"], *(["A", str(n), "-0.2", "61"] for n in range(12, 19))]
ODD_CELLS = ["", "0", "2", "-1e308", "²", "total", "sex", "pss_1", "value", "(%)", "1,234", "0001-01-01"]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    st.sampled_from([WIDE, LONG]),
    st.dictionaries(st.tuples(st.integers(0, 3), st.integers(0, 5)), st.sampled_from(ODD_CELLS), max_size=4),
)
def test_odd_cells_give_a_mapping_or_a_refusal(rows, changes):
    changed = [[changes.get((i, j), cell) for j, cell in enumerate(row)] for i, row in enumerate(rows)]
    try:
        table = standardise(read(text(changed, ";")))[0]
    except InputError:
        return
    for name in FEATURES.keys() & set(table.columns):
        assert table[name].dropna().between(FEATURES[name].low, FEATURES[name].high).all()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("z-alizadeh-sani.csv", {}),
        ("duke-acath.csv", {}),
        ("copenhagen-normal-curves.csv", {}),
        ("uci-heart-disease/processed.va.data", {"header": None, "na_values": "?"}),
    ],
)
def test_public_cohorts_read_as_pandas_reads_them(real_data, name, options):
    ours, theirs = (
        read_table(real_data / "cohorts" / name),
        pd.read_csv(real_data / "cohorts" / name, **options),
    )
    pd.testing.assert_frame_equal(ours, theirs.set_axis(ours.columns, axis=1), check_dtype=False)

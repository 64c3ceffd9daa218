"""Uploading, sharing, exporting and deleting tables."""

import csv
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from echofuse_backend.data.datasets import inspection
from tests.service.clinic.samples import stored_files

TABLES = "/api/v1/datasets"
PEOPLE = b"Patient name,age,group\nPlanted,61,a\nOther,55,b\nPlanted,62,b\n"


@pytest.mark.parametrize("content", [b"", b"%PDF-1.7\n\x00\x01\x02", b"PK\x03\x04cut short"])
def test_a_file_that_is_no_table_is_refused_and_not_kept(researcher, site, content):
    response = researcher.upload(TABLES, content, "Planted.csv")
    assert response.status_code == 422
    assert "Planted" not in response.text
    assert stored_files(site) == []


@pytest.mark.usefixtures("probes", "on_both_databases")
def test_deleting_a_table_removes_its_file_and_its_jobs(researcher, site):
    dataset = researcher.dataset(PEOPLE)
    (file,) = stored_files(site)
    job = researcher.run("probe", tables={"t": [dataset]})
    assert researcher.delete(f"{TABLES}/{dataset}").status_code == 204
    assert not file.exists()
    assert researcher.get(f"/api/v1/jobs/{job['id']}").status_code == 404


def test_a_table_of_unclear_encoding_is_refused_when_new_and_opens_when_already_stored(researcher):
    unclear = "group,age\nA型,61\n".encode("gb18030")
    assert "CSV UTF-8" in researcher.upload(TABLES, unclear, "table.csv").json()["detail"]
    assert inspection.read_as(unclear, inspection.Viewpoint())[0]["age"].tolist() == [61]


def test_a_column_mapping_is_remembered(researcher):
    dataset = researcher.dataset(b"lived,x\n61,1\n55,2\n")
    url = f"{TABLES}/{dataset}/mapping"
    assert researcher.get(url).json()["columns"][0]["feature"] is None
    researcher.put(url, json={"columns": {"lived": "age"}}).raise_for_status()
    assert researcher.get(url).json()["columns"][0]["feature"] == "age"


def test_lists_come_in_pages(researcher):
    ids = [researcher.dataset(PEOPLE) for _ in range(3)]
    page = researcher.get(f"{TABLES}?limit=2&offset=1").json()
    assert (page["total"], [item["id"] for item in page["items"]]) == (3, [ids[1], ids[0]])


@pytest.mark.usefixtures("probes")
@pytest.mark.parametrize(
    "text", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1+1", "{=1+1}", "a;=1+1", "https://a.test"]
)
def test_a_cell_that_looks_like_a_formula_exports_as_text(researcher, text):
    url = f"/api/v1/jobs/{researcher.run('probe', text=text)['id']}/download?table=0"
    plain = researcher.get(url).content.decode("utf-8-sig")
    for separator in ",;":
        cells = list(csv.reader(io.StringIO(plain), delimiter=separator))[1]
        assert not [cell for cell in cells if cell.strip().startswith(tuple("=+-@")) and cell != "-1.5"]
    book = researcher.get(f"{url}&format=xlsx").content
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(book))
    assert workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()[1] == [text, -1.5]
    sheet = zipfile.ZipFile(io.BytesIO(book)).read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet


def test_every_analysis_reads_a_table_by_its_saved_roles_and_codes(researcher):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"strain": rng.normal(20, 2, 60), "score": rng.normal(50, 5, 60), "room": range(60, 0, -1)}
    )
    table = table.assign(
        arm=[0, 1] * 30, score=table["score"].where(table.index > 3, 70), room=table.room % 7
    )
    dataset = researcher.dataset(table)
    choices = {
        "columns": {"strain": "glps_mid"},
        "roles": {"room": "identifier"},
        "missing_codes": {"score": [70]},
    }
    mapping = researcher.put(f"{TABLES}/{dataset}/mapping", json=choices).json()
    assert [column["role"] for column in mapping["columns"]] == [
        "feature",
        "feature",
        "identifier",
        "feature",
    ]

    compared = researcher.run("two_sample", dataset_id=dataset, group="arm", method="energy")["result"]
    assert [column["means"][0] for column in compared["columns"]] == pytest.approx(
        [-table.strain[4::2].mean(), table.score[4::2].mean()]
    )
    described = researcher.run("cohort_analysis", dataset_id=dataset, outcome="arm")["result"]
    assert [test["healthy"]["missing"] for test in described["features"]] == [0, 2]


def test_a_big_table_is_read_in_another_process_with_the_same_result(researcher, monkeypatch):
    small = researcher.get(f"{TABLES}/{researcher.dataset(PEOPLE)}").json()
    content = researcher.get(f"{TABLES}/{small['id']}/download").content
    monkeypatch.setattr(inspection, "_BIG_BYTES", 0)
    monkeypatch.setattr(inspection, "read_as", None)
    assert researcher.get(f"{TABLES}/{small['id']}/download").content == content
    assert researcher.get(f"{TABLES}/{researcher.dataset(PEOPLE)}").json()["summary"] == small["summary"]
    assert "header but no rows" in researcher.upload(TABLES, b"age,sex\n", "a.csv").json()["detail"]

"""A table that is sent to the server as a file."""

import io
import re
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pytest
from serving import NEW

from selcp.cli.main import main


def test_a_spreadsheet_comes_back_as_the_commands_workbook(server, home, tmp_path):
    frame = NEW.assign(id=["=1+1", *NEW["id"][1:]], age=NEW["age"].mask(NEW.index == 2))
    frame.to_excel(tmp_path / "new.xlsx", index=False)
    main(
        [
            "predict",
            str(home / "model"),
            str(tmp_path / "new.xlsx"),
            "-o",
            str(tmp_path / "out.xlsx"),
        ]
    )
    reply = server.ask("/workbook/xlsx", (tmp_path / "new.xlsx").read_bytes())
    for sheet in (0, 1):
        pd.testing.assert_frame_equal(
            pd.read_excel(io.BytesIO(reply.body), sheet, engine="openpyxl"),
            pd.read_excel(tmp_path / "out.xlsx", sheet, engine="openpyxl"),
        )
    assert unquote(reply.headers["selcp-summary"]).startswith("Scored 39 of 40")
    assert not list(Path(server.scratch).iterdir())


def workbook_of(sheets):
    with pd.ExcelWriter(content := io.BytesIO(), engine="xlsxwriter") as writer:
        for name in sheets:
            NEW.to_excel(writer, sheet_name=name, index=False)
    return content.getvalue()


@pytest.mark.parametrize(
    ("body", "cause", "query"),
    [
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "the file is a picture", None),
        (b"%PDF-1.4\n1 0 obj\n", "the file is a PDF", None),
        (b"weight,height\n1,2\n", "the first row should name the columns", None),
        (b"", "the file is empty", None),
        (workbook_of(["May", "June"]), "name the sheet", "sheet=June"),
        (
            NEW.assign(marker=NEW["marker"] * 100).to_csv().encode(),
            "units are right",
            "accept_shift=true",
        ),
    ],
    ids=["picture", "PDF", "other columns", "empty", "two sheets", "another unit"],
)
def test_a_refused_file_is_explained_in_the_pages_terms(server, body, cause, query):
    (fault,) = server.ask("/workbook", body).json["detail"]
    assert cause in fault["msg"] and not re.search(r"--|data\.|upload|selcp", fault["msg"])
    if query:
        assert fault["loc"] == ["query", query.partition("=")[0]]
        assert server.ask(f"/workbook?{query}", body).status == 200

"""Runs the commands of the pages that show output, and writes that output into them.

A `sh` block is run. A `console` block is run, and gets what its `$` lines print. The table under
`<!-- from FILE: COLUMN, COLUMN; where QUERY -->` is read from that file.
"""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from PIL import Image
from playwright.sync_api import sync_playwright

DOCS = Path(__file__).resolve().parent
PICTURES = {
    "tutorial": {
        "report": "results/clinic/report.html",
        "told": "results/clinic/figures/set_kinds.png",
        "before": "checked/figures/calibration.png",
        "after": "checked_again/figures/calibration.png",
    },
    "validate": {
        "roc": "results/nodules/figures/roc.png",
        "net_benefit": "results/nodules/figures/net_benefit.png",
    },
}
PART = re.compile(
    r"```(?P<language>sh|console)\n(?P<code>.*?)```"
    r"|(?P<source><!-- from (?P<file>\S+): (?P<columns>[^;>]+)(?:; where (?P<query>[^>]+))? -->\n)"
    r"(?:\|[^\n]*\n)*",
    re.DOTALL,
)


def run(command: str, folder: Path) -> str:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", command],
        cwd=folder,
        env=os.environ | {"PATH": path},
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if done.returncode:
        raise RuntimeError(f"{command}\n{done.stdout}")
    return done.stdout


def transcript(code: str, folder: Path) -> str:
    lines = []
    for command in re.findall(r"^\$ (.*)", code, re.MULTILINE):
        lines.append(f"$ {command}")
        for line in run(command, folder).splitlines():
            indent = " " * (len(line) - len(line.lstrip()) + 4)
            lines += textwrap.wrap(line, 110, subsequent_indent=indent, break_on_hyphens=False)
    return "```console\n" + "\n".join(lines) + "\n```"


def table(file: Path, columns: list[str], query: str | None) -> str:
    is_workbook = file.suffix == ".xlsx"
    frame = (
        pd.read_excel(file, dtype=object, engine="openpyxl") if is_workbook else pd.read_csv(file)
    )

    def cell(value: object) -> str:
        if pd.isna(value):
            return ""
        return f"{value:.3f}" if isinstance(value, float) else str(value)

    shown = (frame.query(query) if query else frame)[columns].map(cell)
    rows = [[f"`{name}`" for name in columns], ["---"] * len(columns), *shown.to_numpy()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def refreshed(page: str, folder: Path) -> str:
    """The page with today's output. Its commands leave their files in `folder`."""
    shutil.copytree(DOCS.parent / "examples", folder / "examples")

    def renewed(part: re.Match[str]) -> str:
        if part["source"]:
            columns = part["columns"].split(", ")
            return part["source"] + table(folder / part["file"], columns, part["query"])
        if part["language"] == "console":
            return transcript(part["code"], folder)
        run(part["code"], folder)
        return part[0]

    return PART.sub(renewed, (DOCS / f"{page}.md").read_text(encoding="utf-8"))


def screenshot(report: Path) -> BytesIO:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 900, "height": 300})
        page.goto(report.as_uri())
        return BytesIO(page.screenshot(full_page=True))


def save_small(source: Path, target: Path) -> None:
    picture = Image.open(screenshot(source) if source.suffix == ".html" else source).convert("RGB")
    picture.thumbnail((900, 2000) if source.suffix == ".html" else (720, 720))
    target.parent.mkdir(exist_ok=True)
    picture.quantize(128, Image.Quantize.MAXCOVERAGE).save(target, optimize=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or PICTURES:
        with TemporaryDirectory() as scratch:
            text = refreshed(name, Path(scratch))
            (DOCS / f"{name}.md").write_text(text, encoding="utf-8")
            for picture, source in PICTURES[name].items():
                save_small(Path(scratch, source), DOCS / f"pictures/{picture}.png")
        print(f"Refreshed docs/{name}.md")

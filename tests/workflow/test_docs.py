import os
import re
import shutil
import subprocess

import pandas as pd
import pytest
import refresh
from helpers import BIN, ROOT

from selcp import load
from selcp.cli.main import _parser
from selcp.evaluation.tables.registry import all_tables

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


def follow(page, folder):
    """Run a page's commands, and return what they print."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    command = ["bash", "-ec", blocks(f"docs/{page}.md", "sh")]
    return subprocess.check_output(
        command, cwd=folder, env=environment, text=True, stderr=subprocess.STDOUT
    )


def figures(text):
    """A model's id changes with the libraries' versions, so it is no figure."""
    return re.findall(r"-?\d+(?:[.,]\d+)*", re.sub(r"\b[0-9a-f]{12}\b", "", text))


def rerun(page, folder):
    """Run a page that shows its output, which must have today's figures."""
    fresh, written = refresh.refreshed(page, folder), (ROOT / f"docs/{page}.md").read_text()
    assert figures(fresh) == figures(written), "run make tutorial, and read the page again"
    assert all((folder / source).exists() for source in refresh.PICTURES[page].values())
    return fresh


def measures(folder):
    return pd.read_csv(folder / "tables/risk_model.csv", index_col="measure")


def test_the_tutorial_shows_real_output_and_tells_it_truly(tmp_path):
    assert rerun("tutorial", tmp_path).count("\nexit status 3\n") == 1
    assert (tmp_path / "results/clinic/summary.txt").read_text().count("\n") <= 30
    scored = pd.read_excel(tmp_path / "scored.xlsx", dtype=str, engine="openpyxl")
    assert scored["Patient ID"].tolist() == [f"{number:04}" for number in range(901, 913)]
    assert scored["status"][7] == "missing Pack years"
    assert "check its unit" in scored["warning"][3]
    assert scored["set"][[0, 1, 3]].tolist() == ["{benign}", *["{benign, malignant}"] * 2]
    assert 0.5 < measures(tmp_path / "checked").loc["O:E", "value"] < 0.6
    assert set(pd.read_csv(tmp_path / "checked_again/tables/verdict.csv")["answer"]) == {"yes"}


def test_the_own_data_page_runs(tmp_path):
    assert "calibration patients" in follow("own-data", tmp_path)
    assert (tmp_path / "clinic.yaml").exists()


def test_the_page_on_times_to_an_event_runs(tmp_path):
    follow("time-to-event", tmp_path)
    scored = pd.read_excel(tmp_path / "followed.xlsx", engine="openpyxl")
    assert scored["lower"].corr(scored["risk"], "spearman") < -0.8


def test_the_page_for_a_paper_makes_each_file_that_it_names(tmp_path):
    page = rerun("validate", tmp_path)
    for folder, rows in re.findall(r"\| In `(\S+)` \|\n((?:\|.*\n)+)", page):
        names = re.findall(r"`((?:tables|figures)/\w+)`", rows)
        assert names and all(len(list((tmp_path / folder).glob(f"{n}.*"))) == 2 for n in names)
    results = tmp_path / "results"
    for study in ("scored_elsewhere", "nodules"):
        assert set(measures(results / study)["n"]) == {900}
    thresholds = pd.read_csv(results / "scored_elsewhere/tables/thresholds.csv")
    assert set(thresholds["threshold"]) == {10, 28, 50}
    compared = pd.read_csv(results / "nodules/tables/comparison.csv", index_col=[0, 1])
    assert compared.loc[("without_marker", "AUROC"), "ci_high"] < 0
    assert compared["caveat"].notna().all()
    assert "logit(risk)" in (tmp_path / "updated/formula.csv").read_text()


def test_the_page_on_a_model_in_service_runs(tmp_path):
    assert "exit status 3" in follow("in-service", tmp_path)
    assert (
        load(tmp_path / "site_model").parent_id == load(tmp_path / "results/clinic/model").model_id
    )


def test_the_page_on_several_hospitals_runs_and_quotes_its_own_results(tmp_path):
    assert "These checks found a fault of their own: north and west" in follow("sites", tmp_path)
    page = (ROOT / "docs/sites.md").read_text()
    compared = pd.read_csv(tmp_path / "results/hospitals/tables/holds_at.csv")
    means = compared.pivot(index="measure", columns="holds_at", values="value")
    report = (tmp_path / "results/hospitals/report.html").read_text()
    gain = report[report.index("A guarantee for a new site") :]
    verdict = pd.read_csv(tmp_path / "results/hospitals/tables/verdict.csv")
    assert verdict["text"].str.contains("new site, expect").sum() == 3
    for measure in ("coverage: selected", "coverage: all/malignant", "single answers: all"):
        assert "| {same_sites:.1%} | {new_site:.1%} |".format(**means.loc[measure]) in page
        assert all(f"{mean:.1%}" in gain for mean in means.loc[measure])


def test_the_python_page_runs():
    names = {}
    exec(blocks("docs/python.md", "python"), names)
    assert names["sets"].shape == (len(names["X_new"]), 2)


def test_every_command_and_flag_is_in_the_manual():
    shared, *sections = (ROOT / "docs/commands.md").read_text().split("\n## `selcp ")
    sections = {re.match(r"\w+", text)[0]: shared + text for text in sections}
    (commands,) = (action.choices for action in _parser()._actions if action.dest == "command")
    assert sections.keys() == commands.keys()
    for name, command in commands.items():
        for flags in filter(None, (action.option_strings for action in command._actions)):
            assert any(re.search(rf"[` ]{flag}[` ]", sections[name]) for flag in flags), flags


def test_every_table_is_in_the_manual():
    named = re.findall(r"`(?:tables/)?(\w+)`", (ROOT / "docs/outputs.md").read_text())
    assert all_tables().keys() <= set(named)


def test_the_readme_lists_every_page():
    listed = re.findall(r"\((docs/.*?)\)", PAGES[0].read_text().split("## Manual")[1])
    assert sorted(ROOT / page for page in listed) == PAGES[1:]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r'(?:\]\(|src=")(?!http)([^)"]+)', page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link

"""The page of `selcp pool`, and the lines that it prints."""

from typing import Any

import pandas as pd

from selcp.monitoring.pool import Pool
from selcp.outcomes.base import outcome_from
from selcp.report.figures import forest_plots, style
from selcp.report.formats import level
from selcp.report.judgement import Judgement
from selcp.report.kinds import wording_of
from selcp.report.site_findings import SiteFindings
from selcp.report.templating import fill, image
from selcp.report.verdict_table import TITLES, verdict_table


def pool_verdicts(pool: Pool) -> pd.DataFrame:
    found = _findings(pool)
    table = verdict_table(pool.evidence, found.words, found.sides)
    return found.with_ranges(table.assign(text=table["text"].map(_about_sites)))


def _about_sites(text: str) -> str:
    """An interval across sites is narrowed by more sites, and little by more patients."""
    return text.replace("too few patients", "too few sites")


def render_pool(pool: Pool) -> str:
    shared = _shared(pool)
    with style.styled():
        drawings = forest_plots.draw_all(shared["sites"])
        images = {drawing.name: image(style.as_svg(drawing)) for drawing in drawings}
    return fill("pool.html", **shared, images=images, titles=TITLES)


def pool_summary(pool: Pool) -> str:
    return fill("pool.txt", **_shared(pool))


def _findings(pool: Pool) -> SiteFindings:
    outcome = outcome_from(pool.about["outcome"])
    words = outcome.own_words
    sides, target = pool.about["sides"], 1 - pool.about["alpha"]
    return SiteFindings(pool.sites, pool.pooled, words, sides, target, are_held_out=False)


def _shared(pool: Pool) -> dict[str, Any]:
    found, about = _findings(pool), pool.about
    wording = wording_of(outcome_from(about["outcome"]), found.words)
    judgement = Judgement(pool.evidence, pool.verdicts, pd.DataFrame({"value": []}), wording, True)
    model = f"model {about['checked_model']}"
    headlines = list(map(_about_sites, judgement.headlines))
    if pool.failed_checks and not judgement.faults:
        headlines = ["The mean over sites shows no clear fault, but not every site is sound."]
    return {
        "pool": pool,
        "sites": found,
        "judgement": judgement,
        "headlines": headlines,
        "model_name": f"{about['name']} ({model})" if about["name"] else model,
        "target": level(found.target),
    }

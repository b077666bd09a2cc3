"""The tables of a check that release 0.3.0 wrote, as pooling reads them today."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selcp.evaluation.performance import ESTIMATE, RATIO
from selcp.evaluation.pooling import OF_PROBABILITY
from selcp.evaluation.verdict import NO
from selcp.numerics.intervals import Z

Tables = dict[str, pd.DataFrame]


def migrated(tables: Tables, about: dict[str, Any], page: Path) -> Tables:
    if "for_pooling" in tables["sites"]:
        return tables
    verdict = tables["verdict"].assign(reason="")
    # Only its page says that most rows were unread.
    is_unread = page.exists() and b"Most rows could not be scored" in page.read_bytes()
    if is_unread or ("drift" in tables and tables["drift"]["out_of_range"].any()):
        verdict = pd.concat(
            [pd.DataFrame({"question": ["data"], "answer": NO, "reason": ""}), verdict]
        )
    changed = {"verdict": verdict, "sites": _sites(tables, about["sites"] == 1)}
    if "calls" in tables:
        calls = tables["calls"]
        changed["calls"] = calls.assign(effective_n=calls["n_called"], certified=calls["cutoff"])
    return tables | changed


def _sites(tables: Tables, is_one_site: bool) -> pd.DataFrame:
    """A site's figures were those for pooling, with half its variance added to O:E."""
    sites = tables["sites"].copy()
    is_ratio = sites["measure"].str.startswith(RATIO)
    error = np.log(sites.loc[is_ratio, "ci_high"] / sites.loc[is_ratio, "ci_low"]) / (2 * Z)
    sites.loc[is_ratio, "value"] = (sites["value"] - error.fillna(0) ** 2 / 2).clip(lower=0)
    sites["for_pooling"] = sites["value"].where(sites["se"].notna())
    for name, suffix in {"risk_model": "", "probability": OF_PROBABILITY}.items():
        if is_one_site and name in tables:
            own = tables[name].set_index(tables[name]["measure"] + suffix)[ESTIMATE]
            has_own = sites["measure"].isin(own.index)
            sites.loc[has_own, ESTIMATE] = own.loc[sites.loc[has_own, "measure"]].to_numpy()
    return sites

"""The scores of the calibration patients."""

import numpy as np
import pandas as pd

from selcp.analysis.cohort import Cohort, Layout, codes_of
from selcp.analysis.splitting import Split
from selcp.stats.arrays import Floats, Ints, Mask
from selcp.stats.draws import row_keys
from selcp.stats.references import Batch, Calibration
from selcp.stats.scores import Scores

Calibrations = dict[str, Calibration]


def strata_of(cohort: Cohort, columns: list[str]) -> Ints:
    return row_keys([cohort[name] for name in columns], len(cohort)).view(np.int64)


def batch_of(cohort: Cohort, chosen: Mask, risk: Floats, strata: list[str]) -> Batch:
    return Batch(risk[chosen], cohort.keys[chosen], strata_of(cohort, strata)[chosen])


def calibrate(
    cohort: Cohort, split: Split, risk: Floats, scores: Scores, strata: list[str], seed: int
) -> Calibrations:
    chosen = split.calibration
    patients = batch_of(cohort, chosen, risk, strata)
    own = {name: values[chosen] for name, values in scores.items()}
    return {
        name: Calibration.of(
            patients, cohort.outcomes[chosen], own, name, cohort.layout.events, seed
        )
        for name in scores
    }


def calibration_frame(calibrations: Calibrations, cohort: Cohort, split: Split) -> pd.DataFrame:
    return pd.concat(
        pd.DataFrame(
            {
                "row": cohort.rows[split.calibration],
                "score": name,
                "risk": calibration.risk,
                "label": cohort.labels(calibration.outcomes),
                "value": calibration.values,
                "tie_break": calibration.tie_break,
                "stratum": calibration.strata,
                "probability": calibration.probability,
            }
        )
        for name, calibration in calibrations.items()
    )


def calibrations_from(frame: pd.DataFrame, layout: Layout) -> Calibrations:
    return {
        name: Calibration(
            part["risk"].to_numpy(),
            part["tie_break"].to_numpy(),
            part["stratum"].to_numpy(),
            codes_of(part["label"], layout.classes) if layout.classes else part["label"].to_numpy(),
            part["value"].to_numpy(),
            part["probability"].to_numpy(),
        )
        for name, part in frame.groupby("score", sort=False)
    }

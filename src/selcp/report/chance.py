"""What the calibration patients made of the model's own probability, in words."""

import pandas as pd

from selcp.report.formats import percent, series

_CORRECTED = {
    "intercept": "their level",
    "slope": "their level and slope",
    "bends": "their level, and the slope in each third of them",
}


def corrections_sentence(corrections: pd.DataFrame) -> str:
    """Of the table `corrections`."""
    made = corrections[corrections["correction"] != "none"]
    if made.empty:
        return "It made no correction, so each patient’s chance is the model’s own probability."
    parts = [
        _CORRECTED[row.correction] + (f" among {row.group}" if row.group else "")
        for row in made.itertuples()
    ]
    said = f"It corrected {series(parts)}."
    if len(corrections) == 1 and pd.notna(cut := made["flag_at"].iloc[0]):
        said += f" The rule’s threshold then lies at a chance of {percent(cut)}."
    return said

"""What is said of a batch once it has been scored."""

import pandas as pd

from selcp.variables import Variables


def why_nobody(answers: pd.DataFrame) -> str | None:
    """None if somebody was scored."""
    if answers["risk"].notna().any():
        return None
    why = f"most often for: {answers['status'].mode()[0]}" if len(answers) else "it has no rows"
    return f"nobody in the table could be scored ({why})"


def batch_in_words(answers: pd.DataFrame, output: str, variables: Variables) -> list[str]:
    doubtful = (answers["risk"].notna() & (answers["status"] != "ok")).sum()
    scored, warned = answers["risk"].notna().sum(), (answers["warning"] != "").sum()
    lines = [f"Scored {scored:,} of {len(answers):,} rows into {output}."]
    if scored < len(answers):
        lines.append(f"{len(answers) - scored:,} could not be scored: see the column `status`.")
    if doubtful:
        lines.append(f"For {doubtful:,}, a value is in doubt: see the column `status`.")
    if warned:
        lines.append(
            f"{warned:,} {'needs' if warned == 1 else 'need'} a look: see the column `warning`."
        )
    if "unknown" in answers and (gaps := (answers["unknown"] != "").sum()):
        lines.append(f"{gaps:,} lack{'s' * int(gaps == 1)} a value: see the column `unknown`.")
    if shift := answers["batch_shift"].iloc[0]:
        lines.append(
            f"This batch differs clearly from the calibration patients: {variables.phrase(shift)}. "
            "The coverage guarantee may not hold; see `selcp check`."
        )
    return lines

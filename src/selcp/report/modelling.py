"""What a reader must be told about the fitted regression, in the report and at the end of a run."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from selcp.evaluation.tables.coefficients import BY_OTHERS
from selcp.evaluation.verdict import NO
from selcp.metrics.sample_size import CRITERIA
from selcp.numerics.inference import COLLINEARITY, NO_CONVERGENCE, SEPARATION
from selcp.outcomes.words import Words
from selcp.report.formats import count, counted, number, quoted, series

Tables = dict[str, pd.DataFrame]


def cautions(tables: Tables) -> list[str]:
    found = [*undetermined(tables["coefficients"])]
    if "hazards_test" in tables:
        found += changing_hazards(tables["hazards_test"])
    return found


def undetermined(coefficients: pd.DataFrame) -> Iterator[str]:
    faults = coefficients["fault"]

    def named(fault: str) -> str:
        return quoted(coefficients.loc[faults == fault, "feature"])

    if (faults == NO_CONVERGENCE).any():
        yield (
            f"The fit did not converge, so no ratio is given for {named(NO_CONVERGENCE)}. Raise "
            "the penalty, or use fewer terms."
        )
    if faults.isin([SEPARATION, BY_OTHERS]).any():
        whose = "the terms that this affects" if (faults == BY_OTHERS).any() else "those terms"
        culprits = named(SEPARATION) or "rare categories"
        yield (
            f"Separation by {culprits}: only the penalty keeps the fit finite, so no ratio is "
            f"given for {whose}. Look for a feature that is known only after the outcome, or a "
            "category in which everyone has the same outcome."
        )
    if (faults == COLLINEARITY).any():
        yield (
            f"No effect can be given for {named(COLLINEARITY)}: in the training rows, a term is "
            "constant or follows from the others."
        )


def curves_sentence(coefficients: pd.DataFrame) -> str:
    """For `shape: auto`."""
    if not (curved := quoted(coefficients.loc[coefficients["curved"], "feature"])):
        return "No feature came out clearly curved, so each ratio or difference is for one unit."
    return (
        f"Clearly curved: {curved}. One unit has no single effect there, so the table also "
        "compares the upper quartile with the lower."
    )


def changing_hazards(tests: pd.DataFrame) -> Iterator[str]:
    for outcome, rows in tests[tests["fails"]].groupby("outcome", sort=False):
        features = quoted(rows.loc[rows["feature"] != "all", "feature"]) or "the model as a whole"
        yield (
            f"The hazards of {outcome} are not proportional for {features}, so a hazard ratio "
            "is only an average over time. Coverage does not rest on this."
        )


def enough(patients: float) -> str:
    return "no number" if np.isinf(patients) else count(patients)


def sample_size_sentence(table: pd.DataFrame) -> str:
    whole, criteria = table.iloc[-1], table.iloc[:-1]
    fitted = (
        f"{counted(whole['fitted'], 'patient')} for {counted(whole['parameters'], 'parameter')}"
    )
    skill = f"the held-out {whole['measure']} of {number(whole['value'], 2)}"
    aim = CRITERIA[criteria.loc[criteria["needed"].idxmax(), "criterion"]]
    if np.isnan(whole["value"]) and whole["answer"] == NO:
        needs = f"Whatever its {whole['measure']}, Riley’s criteria ask for at least "
        needs += f"{count(whole['needed_at_best'])}."
    elif np.isnan(whole["value"]):
        needs = f"No {whole['measure']} could be measured, from which to tell how many it needs."
    elif np.isinf(whole["needed"]):
        needs = f"At {skill}, no number would be enough by Riley’s criteria."
    else:
        needs = f"At {skill}, Riley’s criteria ask for {count(whole['needed'])}, to have {aim}."
    return f"It had {fitted}. {needs}"


def is_whole(tables: Tables) -> bool:
    """Whether the page has all that it takes to compute every patient's risk."""
    return "formula" in tables and bool(tables["formula"]["coefficient"].notna().all())


def worked_terms(worked: pd.DataFrame) -> dict[str, float]:
    """Those that are not 0."""
    terms = worked[worked["step"] == "term"]
    return {"(intercept)": 1.0} | dict(zip(terms["name"], terms["value"], strict=True))


def worked_sentence(worked: pd.DataFrame, words: Words, is_number: bool) -> str:
    steps, named = dict(iter(worked.groupby("step"))), words.variables
    inputs = [
        f"{named.heading(row.name)} = {named.level(row.name, row.level or row.value)}"
        for row in steps["input"].itertuples()
    ]
    sums = series(f"{value:.4f}" for value in steps["sum"]["value"])
    said = f"The worked patient has {series(inputs)}. The terms add up to {sums}"
    if is_number:
        return f"{said}, which is the prediction."
    said += f", so the risk is {steps['risk']['value'].item():.2%}"
    return (
        f"{said}, and the chance {steps['chance']['value'].item():.2%}."
        if "chance" in steps
        else f"{said}."
    )

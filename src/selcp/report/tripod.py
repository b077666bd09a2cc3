"""Where the page supplies each item of TRIPOD+AI (Collins and others, BMJ 2024;385:e078378)."""

from typing import NamedTuple

from selcp.report.findings import Findings
from selcp.report.modelling import is_whole


class Item(NamedTuple):
    """`section` is the id of a part of the page, and `left` is what the authors must write."""

    number: str
    topic: str
    section: str = ""
    left: str = "All of it"


def checklist(found: Findings) -> list[Item]:
    fairness = Item("14", "Fairness")
    if found.study.subgroups:
        fairness = fairness._replace(section="subgroups", left="Why these groups")
    full_model = Item("22", "The full model", "model", "On what terms others may use it")
    if not is_whole(found.tables):
        left = "The page has no whole formula: say where to get the saved model, and on what terms"
        full_model = full_model._replace(section="provenance", left=left)
    size = Item("10", "Size of the study", "cohort", "Why it is enough")
    if "sample_size" in found.tables:
        size = size._replace(section="model", left="How the size was arrived at beforehand")
    subgroups = (
        "" if found.study.subgroups else "The subgroups: list them under subgroups, and rerun"
    )
    side_by_side = ("cohort", "") if "baseline_by_part" in found.tables else ()
    methods_for_sites, sites = (("manuscript", ""), ("sites", "")) if found.sites else ((), ())
    return [
        Item("1, 2", "Title and abstract"),
        Item("3, 4", "Background and aims"),
        Item("5", "Source and dates of the data"),
        Item("6", "Setting, eligibility and treatments"),
        Item("7", "Preparing the data", "manuscript", "Whatever was done before selcp read them"),
        Item(
            "8", "The outcome", "manuscript", "How and when it was assessed, by whom, and blinding"
        ),
        Item("9", "The predictors", "manuscript", "Why these, how and when measured, and blinding"),
        size,
        Item("11", "Missing data", "manuscript", "Why data were missing or left out"),
        Item(
            "12a–c", "Splits, coding, the model and its validation", "manuscript", "Why this model"
        ),
        Item("12d", "Methods for differences between centres", *methods_for_sites),
        Item("12e", "Measures of performance", "manuscript", "Why these"),
        Item("12f", "Methods for updating the model"),
        Item("12g", "How predictions were computed", "provenance", ""),
        Item("13", "Handling of class imbalance"),
        fairness,
        Item("15", "The model’s output and thresholds", "answers", "Why these thresholds"),
        Item("16", "How development and evaluation data differ"),
        Item("17", "Ethical approval"),
        Item("18a–e", "Funding, interests, protocol, registration and data"),
        Item("18f", "Code", "provenance", "Where to get the study file"),
        Item("19", "Involvement of patients and the public"),
        Item("20a", "Flow of participants", "cohort", "Those who never reached the table"),
        Item("20b", "The participants described", "cohort", "Dates, treatments and each source"),
        Item("20c", "Evaluation data beside development data", *side_by_side),
        Item("21", "Patients and events in each analysis", "cohort", ""),
        full_model,
        Item("23a", "Performance with intervals, in key subgroups too", "performance", subgroups),
        Item("23b", "Differences between centres", *sites),
        Item("24", "Results of updating"),
        Item("25, 26", "Interpretation and limits"),
        Item("27", "Poor inputs, users, and next steps"),
    ]

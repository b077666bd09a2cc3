"""A table as a page or figure shows it: in the study's words, where its file has the columns'."""

from dataclasses import replace

import pandas as pd

from selcp.outcomes.base import Outcome
from selcp.outcomes.words import Words
from selcp.variables import Variables


def in_words(table: pd.DataFrame, words: Words) -> pd.DataFrame:
    """For the tables of a regression, and those of the patients' characteristics."""
    variables, changes = words.variables, {}
    if "outcome" in table:
        changes["outcome"] = [outcome_name(name, words) for name in table["outcome"]]
    for key in {"feature", "variable"} & set(table):
        changes[key] = table[key].map(variables.feature, na_action="ignore")
        for value in {"level", "against"} & set(table):
            changes[value] = [
                variables.level(column, text) if isinstance(text, str) else text
                for column, text in zip(table[key], table[value], strict=True)
            ]
    if "x" in table and "feature" in table:  # a number whose values have words is shown by those
        named = [
            variables[column].levels.get(f"{x:g}") for column, x in table[["feature", "x"]].values
        ]
        is_named = pd.Series(named, table.index).notna().groupby(table["feature"]).transform("all")
        changes["level"] = pd.Series(named, table.index).where(is_named, changes["level"])
        changes["x"] = table["x"].mask(is_named)
    if "definition" in table:
        changes["definition"] = list(map(variables.definition, table["term"], table["definition"]))
        columns = table["term"].str.split("=").str[0]
        changes["fill"] = list(map(variables.level, columns, table["fill"].fillna("")))
    if "term" in table:
        changes["key"] = table["term"]
        changes["term"] = table["term"].map(variables.term)
    if "note" in table:
        changes["note"] = table["note"].map(variables.phrase, na_action="ignore")
    return table.assign(**changes)


def flow_in_words(flow: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """Its table has the reasons, and the event, as a study without `variables` names them."""
    event = {replace(outcome, variables=Variables()).naming.target: outcome.naming.target}
    is_left, what = flow["kind"] == "left", flow["what"]
    return flow.assign(what=what.map(outcome.variables.phrase).where(is_left, what.replace(event)))


def outcome_name(name: str, words: Words) -> str:
    """Of one formula: a cause of a Cox model, or one class against another."""
    if name in words.causes:
        return words.causes[name]
    return " against ".join(words.labels.get(part, part) for part in name.split(" against "))

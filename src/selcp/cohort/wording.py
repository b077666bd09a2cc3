"""Giving a cohort its study's words. Only the steps that write for people do so."""

from dataclasses import replace

from selcp.cohort.cohort import Cohort, Layout
from selcp.variables import Variables


def worded_layout(layout: Layout, variables: Variables) -> Layout:
    return replace(
        layout, outcome=replace(layout.outcome, variables=variables.by_labels(layout.codes))
    )


def worded_cohort(cohort: Cohort, variables: Variables) -> Cohort:
    return replace(cohort, layout=worded_layout(cohort.layout, variables))

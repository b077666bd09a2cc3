"""What `check` returns."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from selcp.conformal.coverage_test import FAILS, HOLDS, TOO_FEW
from selcp.evaluation.verdict import NO, UNCLEAR, YES, call_answers
from selcp.monitoring.check import CheckResults
from selcp.report.check_words import CheckWords
from selcp.report.templating import fill


@dataclass(frozen=True, repr=False)
class Check(CheckResults):
    """The result of checking a model on labelled patients. It prints as its verdict.

    Each table of `selcp check` is an attribute, such as `coverage`, `risk_model` or `drift`;
    docs/outputs.md describes them.

    Attributes
    ----------
    rows, patients
        How many rows were given, and how many patients were measured.
    left_out, pending, unread
        How many rows were left out, by reason; how many more have no outcome yet; and how many of
        the first have a value that can't be used.
    is_mostly_unread
        Whether over half of the eligible rows could not be used, as after a change of coding.
    notes
        Remarks, such as why the table `monitor` is empty.
    model_id, name, source
        Which model was checked, and on which file.
    period, began
        With dates: the months that they span, and when any trouble most likely began.
    certain_risk
        The risk of a certain event, 1 or 100; None if the risk is only a score.
    site_count
        How many sites the patients came from. The table `sites` omits the smallest.

    Examples
    --------
    >>> check = model.check(kept_back)  # after the example of `fit`
    >>> "coverage" in check.verdicts["question"].tolist()
    True
    """

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in vars(self).get("frames", {}):
            raise AttributeError(f"a check has no table or attribute {name!r}")
        return self.frames[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.frames]

    def __repr__(self) -> str:
        return fill("check-brief.txt", said=CheckWords(self)).strip()

    def _repr_html_(self) -> str:
        return fill("check-brief.html", said=CheckWords(self))

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """The table `verdict`: an `answer` of yes, no or unclear to each `question`."""
        return CheckWords(self).verdict.table

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the name of its file in a check's folder."""
        return self.frames | {"verdict": self.verdicts}

    @property
    def verdict(self) -> str:
        """Whether coverage "holds" or "fails", or there are "too few patients to tell"."""
        return {YES: HOLDS, NO: FAILS, UNCLEAR: TOO_FEW}[self.judgement.answers["coverage"]]

    @property
    def needs_attention(self) -> bool:
        """Whether an answer of the verdict is no, so that `selcp check` would exit with 3."""
        return self.judgement.fails

    @property
    def failed_calls(self) -> list[str]:
        """The calls, of rule_in and rule_out, that are clearly wrong more often than allowed."""
        return [call for call, answer in call_answers(self.calls).items() if answer == NO]

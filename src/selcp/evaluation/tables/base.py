"""What a table declares, and what it can be computed from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol

if TYPE_CHECKING:
    import pandas as pd

    from selcp.cohort.cohort import Cohort
    from selcp.cohort.splitting import Split
    from selcp.evaluation.performance import ValidationSet
    from selcp.model.scorer import ScoredCohort
    from selcp.model.training import FittedSplit
    from selcp.numerics.arrays import Floats
    from selcp.study.schema import Study

Source = Literal[
    "cohort",
    "excluded",
    "components",
    "scored",
    "validation",
    "held_out",
    "fitted",
    "selected",
    "predictions",
    "references",
    "replicated",
    "comparisons",
    "sites",
]
ESTIMATE = ("value", "ci_low", "ci_high")


class Given(Hashable, Protocol):
    """A fitted study. A table may use the parts that its `reads`, `after` and `settings` name.

    Tables of one step can share work in a function of this under `functools.cache`.
    """

    @property
    def study(self) -> Study: ...

    @property
    def cohort(self) -> Cohort: ...

    @property
    def excluded(self) -> pd.DataFrame: ...

    @property
    def components(self) -> pd.DataFrame:
        """The `row`, and the first two inputs of the predictor."""

    @property
    def scored(self) -> ScoredCohort:
        """Every row, with the fitted model's scores and risk."""

    @property
    def split(self) -> Split:
        """Comes with `scored`."""

    @property
    def validation(self) -> ValidationSet:
        """The patients of the performance tables: see `Study.validated_on`."""

    @property
    def held_out(self) -> pd.DataFrame | None:
        """Each patient's held-out prediction; None unless the split is random."""

    @property
    def held_out_validation(self) -> ValidationSet:
        """Comes with `held_out`: of all those patients, or without them just `validation`."""

    @property
    def fitted(self) -> FittedSplit:
        """The calibrated `Model`."""

    @property
    def selected(self) -> Floats:
        """Whether the rule selects each patient of `validation`; NaN where it can't decide."""

    def predictions(self, method: str, score: str) -> pd.DataFrame:
        """The answers for the test rows."""

    @property
    def references(self) -> pd.DataFrame:
        """How many calibration patients each method has in each group."""

    @property
    def replicated(self) -> pd.DataFrame | None:
        """Coverage pooled over the replicates, if there are any."""

    @property
    def comparisons(self) -> pd.DataFrame:
        """The measures of the study's model and of its comparators, in each replicate."""

    @property
    def sites(self) -> pd.DataFrame:
        """Each site's measures from a fit that held it out, under each setting of `holds_at`."""

    def metadata(self, source: Source) -> dict[str, Any]:
        """What was stored with `predictions`, `comparisons` or `sites`."""

    def has_table(self, name: str) -> bool: ...

    def table(self, name: str) -> pd.DataFrame:
        """One of `after`."""


class Table(ABC):
    """A subclass in any file of this package becomes `tables/NAME.parquet` and `.csv`."""

    name: ClassVar[str]
    columns: ClassVar[tuple[str, ...]]
    """Those that it has in every study. A kind of outcome may add more."""
    step: ClassVar[str]
    """Tables that name the same step share a job, which reruns for what any of them reads.

    `assess_risk` reads nothing conformal, `try_thresholds` the calibrated model, `tabulate` the
    test answers, and `conclude` the replicates too. Any other name makes a job of its own.
    """
    reads: ClassVar[tuple[Source, ...]] = ()
    after: ClassVar[tuple[str, ...]] = ()
    """The other tables that it reads."""
    settings: ClassVar[tuple[str, ...]] = ()
    """The attributes of `Study` that it reads. With `caveats`, those become a column."""
    title: ClassVar[str] = ""
    """The report shows a titled table as it is. One that a template lays out needs no title."""
    caption: ClassVar[str] = ""
    has_patient_rows: ClassVar[bool] = False
    is_drawn: ClassVar[bool] = False
    """Whether the step `draw` reads it, and so waits for it."""

    def applies(self, study: Study) -> bool:
        """Whether the study has this table."""
        return True

    @abstractmethod
    def compute(self, given: Given) -> pd.DataFrame | Iterable[Sequence[Any]]:
        """A frame, or rows of the `columns`."""

    def frame(self, given: Given) -> pd.DataFrame:
        import pandas as pd

        found = self.compute(given)
        if not isinstance(found, pd.DataFrame):
            return pd.DataFrame(list(found), columns=list(self.columns))
        if missing := [name for name in self.columns if name not in found]:
            raise KeyError(f"the table {self.name} lacks its columns {missing}")
        return found

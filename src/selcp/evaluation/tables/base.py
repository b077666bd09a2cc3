"""What a table declares, and what it can be computed from."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Literal, Protocol, TypeAlias

import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.cohort.splitting import Split
from selcp.evaluation.disclosure import unmarked, withheld
from selcp.evaluation.evaluation import Evaluation
from selcp.evaluation.performance import ValidationSet
from selcp.evaluation.tallying import PatientTallies
from selcp.limits import is_few
from selcp.model.model import Model
from selcp.model.scorer import ScoredCohort
from selcp.numerics.arrays import Floats
from selcp.study.schema import Study

Source = Literal[
    "model",
    "validation",
    "chance",
    "selected",
    "answers",
    "own_coverage",
    "best_coverage",
    "cohort",
    "excluded",
    "components",
    "scored",
    "held_out",
    "predictions",
    "references",
    "comparisons",
    "sites",
]
ESTIMATE = ("value", "ci_low", "ci_high")
Rows: TypeAlias = pd.DataFrame | Iterable[Sequence[Any]]


class Evaluated(Hashable, Protocol):
    """What a study, a check, a site and a period all have. A table uses the parts that it `reads`.

    Tables of one step can share work in a function of this under `functools.cache`.
    """

    @property
    def study(self) -> Study:
        """A check has `conformal`, `calls`, `thresholds`, `subgroups` and `certain_risk`."""

    @property
    def model(self) -> Model: ...

    @property
    def validation(self) -> ValidationSet:
        """The risk against the truth. In a study, of the patients of `Study.validated_on`."""

    @property
    def chance(self) -> ValidationSet:
        """The same, for the probability that those patients are told."""

    @property
    def held_out_chance(self) -> ValidationSet:
        """Comes with `chance`. In a study with a random split, it is of every patient."""

    @property
    def selected(self) -> Floats:
        """Whether the rule selects each patient of `validation`; NaN where it can't decide."""

    @property
    def answers(self) -> PatientTallies:
        """How each answer fared. In a study, those of predictions.parquet."""

    @property
    def own_coverage(self) -> pd.DataFrame:
        """The coverage table of the model's own answers and calls, without the replicates.

        It and `best_coverage` are whole, with the rows that can't be shared marked.
        """

    @property
    def best_coverage(self) -> pd.DataFrame:
        """That of its own answers alone, pooled over the replicates if there are any."""


class EvaluatedStudy(Evaluated, Protocol):
    """What only a study has."""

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
    def held_out(self) -> pd.DataFrame | None:
        """Each patient's held-out prediction; None unless the split is random."""

    @property
    def held_out_validation(self) -> ValidationSet:
        """Comes with `held_out`: of all those patients, or without them just `validation`."""

    def predictions(self, method: str, score: str) -> pd.DataFrame:
        """The answers for the test rows."""

    @property
    def references(self) -> pd.DataFrame:
        """How many calibration patients each method has in each group."""

    @property
    def comparisons(self) -> pd.DataFrame:
        """The measures of the study's model and of its comparators, in each replicate."""

    @property
    def sites(self) -> dict[str, Evaluation]:
        """Every patient, answered by a fit that held their site out, under each `holds_at`."""

    def metadata(self, source: Source) -> dict[str, Any]:
        """What was stored with `predictions` or `comparisons`."""


class Table(ABC):
    """A subclass in any file of this package becomes `tables/NAME.parquet` and `.csv`."""

    name: str
    columns: tuple[str, ...]
    """Those that it has in every study. A kind of outcome may add more."""
    step: str
    """Tables that name the same step share a job, which reruns for what any of them reads.

    `assess_risk` reads nothing conformal, `try_thresholds` the calibrated model, `tabulate` the
    test answers, and `conclude` the replicates too. Any other name makes a job of its own.
    """
    reads: tuple[Source, ...] = ()
    settings: tuple[str, ...] = ()
    """The attributes of `Study` that it reads. With `caveats`, those become a column."""
    title: str = ""
    """The report shows a titled table as it is. One that a template lays out needs no title."""
    caption: str = ""
    has_patient_rows: bool = False
    is_drawn: bool = False
    """Whether the step `draw` reads it, and so waits for it."""

    def applies(self, study: Study) -> bool:
        """Whether the study has this table."""
        return True

    @abstractmethod
    def compute(self, given: EvaluatedStudy) -> Rows:
        """A frame, or rows of the `columns`."""

    def for_sharing(self, frame: pd.DataFrame, given: Any) -> pd.DataFrame:
        """Marks, or leaves out, any rows that differ from others by a handful of patients."""
        return frame

    def frame(self, given: Any) -> pd.DataFrame:
        found = self.compute(given)
        if not isinstance(found, pd.DataFrame):
            found = pd.DataFrame(list(found), columns=list(self.columns))
        if missing := [name for name in self.columns if name not in found]:
            raise KeyError(f"the table {self.name} lacks its columns {missing}")
        if given.study.report.patients:
            return unmarked(found)
        return withheld(self.for_sharing(found, given))


class EvaluationTable(Table):
    """One that a check has too. With a `title`, it is also made for each site and each period."""

    @abstractmethod
    def compute(self, given: Evaluated) -> Rows: ...

    def by_part(self, column: str, parts: Iterable[tuple[str, Evaluation]]) -> pd.DataFrame:
        """Under a first column that names the site or period."""
        frames = {name: self.frame(part) for name, part in parts if not is_few(len(part))}
        frames = frames or {"": pd.DataFrame(columns=list(self.columns))}
        return pd.concat(frames, names=[column]).reset_index(column).reset_index(drop=True)


class BySite(Table):
    """An `EvaluationTable` at each site that a study holds out."""

    step, reads = "pool_sites", ("sites",)

    def __init__(self, table: EvaluationTable) -> None:
        self.table, self.settings = table, table.settings
        self.name, self.title = f"{table.name}_by_site", f"{table.title}, by site"
        self.columns = ("site", *table.columns)

    def applies(self, study: Study) -> bool:
        return bool(study.data.site) and self.table.applies(study)

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        return self.table.by_part("site", given.sites[given.study.conformal.holds_at].sites())

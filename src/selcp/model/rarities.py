"""What a formula withholds, since it would tell the outcomes of very few patients."""

from dataclasses import dataclass, field
from itertools import compress

from selcp.cohort.cohort import Cohort, Layout
from selcp.cohort.privacy import rare_levels
from selcp.model.encoding import Encoder
from selcp.model.terms import Term, rare_terms
from selcp.numerics.summary import Summary


@dataclass(frozen=True)
class Rarities:
    """Each of `levels` is a column and a category. `terms` are by name."""

    levels: list[tuple[str, str]] = field(default_factory=list)
    terms: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, encoder: Encoder, cohort: Cohort) -> "Rarities":
        names = [term.name for term in encoder.described(cohort.layout)]
        is_rare = rare_terms(encoder.blocks(cohort), cohort)
        return cls(sorted(rare_levels(cohort)), list(compress(names, is_rare)))

    @classmethod
    def of_summaries(cls, layout: Layout, summaries: dict[str, Summary]) -> "Rarities":
        """For a model that kept no record: each category that few calibration patients had."""
        return cls(
            [
                (name, level)
                for name, levels in layout.levels.items()
                for code, level in enumerate(levels)
                if name not in summaries or code not in summaries[name].cuts
            ]
        )

    def __contains__(self, term: Term) -> bool:
        levels = [(part.column, part.level) for part in term.factors or [term]]
        return term.name in self.terms or any(level in self.levels for level in levels)

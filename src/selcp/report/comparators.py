"""What a report says of a study's comparators."""

from collections.abc import Iterator
from dataclasses import dataclass

from selcp.report.findings import Findings
from selcp.report.formats import counted, series


@dataclass(frozen=True)
class Comparators:
    found: Findings

    @property
    def described(self) -> dict[str, str]:
        """Each completes "The comparator was ..."."""
        study, described = self.found.study, {}
        variables = self.found.words.variables
        for name, entry in study.compare.items():
            model = study.compared_models[name]
            if points := entry.points:
                described[name] = f"the existing score “{points.column}”, "
                if self.found.layout.outcome.classes:
                    described[name] += (
                        f"ranked with {points.direction or 'higher'} values as riskier, and "
                        f"turned into a risk by {model.describe('the score alone')}"
                    )
                else:
                    described[name] += f"turned into a prediction by {model.describe('it alone')}"
            else:
                inputs = series(entry.features) if entry.features else "the study’s features"
                described[name] = model.describe(inputs)
        return {name: variables.phrase(text) for name, text in described.items()}

    @property
    def whose(self) -> str:
        splits = self.found.study.replicates.count
        whose = f"Means over the test patients of {counted(splits, 'split')}"
        if self.found.study.has_one_split:
            whose = "Of one split’s test patients"
        return " ".join([f"{whose}, the same for each model.", *self._left_out()])

    @property
    def intervals(self) -> str:
        if self.found.study.has_one_split:
            return "Intervals of the paired differences come from resampling the test patients."
        if not self.found.redraws_test:
            return (
                "Intervals of the paired differences come from resampling the test patients, and "
                "from the spread over fits."
            )
        return (
            "Intervals of the paired differences are t intervals from their spread over splits, "
            "with Nadeau and Bengio’s correction for reused patients."
        )

    def methods(self) -> Iterator[str]:
        listed = "; and with ".join(f"“{name}”, {text}" for name, text in self.described.items())
        yield f"On the same patients and splits, the predictor was compared with {listed}."
        yield from self._left_out()
        yield self.intervals

    def _left_out(self) -> Iterator[str]:
        compared = self.found.tables["comparison"]["n"].iloc[0]
        if compared < self.found.patients:
            yield (
                f"The comparison used the {compared:,} of {self.found.patients:,} patients who "
                "had every value that a comparator needs."
            )

"""A whole study, its defaults, and the derived settings that steps depend on."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from selcp.conformal.methods import methods_of
from selcp.conformal.policy import Calls, Conformal
from selcp.conformal.rules import AnyRule, Rule, Threshold
from selcp.learners.base import Design, ModelKind
from selcp.names import find, look_up
from selcp.outcomes.base import Outcome, kind_of
from selcp.outcomes.data import Data
from selcp.reading.options import Source
from selcp.settings import CERTAIN, Block, File, Listed, Names
from selcp.study import blocks
from selcp.study.comparators import OWN, Comparator, comparator_from
from selcp.study.forms import build, form_of
from selcp.study.new_site import without_form_at_new_site
from selcp.variables import Variables

Settings = dict[str, Any]
"""A study file as it was written."""


def _form(block: str) -> PlainValidator:
    return PlainValidator(partial(build, block))


_AS_ITSELF = PlainSerializer(lambda block: block.model_dump(mode="json"))


class Study(Block):
    name: Annotated[str, Field(pattern=r"^\w([\w .-]{0,98}\w)?$")]
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 123
    data: Annotated[Data, _form("data"), _AS_ITSELF]
    split: Annotated[blocks.Split, _form("split"), _AS_ITSELF]
    pca: blocks.Pca | None = None
    risk: Annotated[blocks.Risk, _form("risk"), _AS_ITSELF]
    selection: AnyRule
    model: Annotated[ModelKind, _form("model"), _AS_ITSELF]
    conformal: Conformal
    subgroups: Names = Field(default_factory=list)
    subgroup_cuts: dict[str, Annotated[list[float], Listed, Field(min_length=1, max_length=20)]] = (
        Field(default_factory=dict)
    )
    calls: Calls | None = None
    replicates: blocks.Replicates
    compare: dict[str, Annotated[Comparator, PlainValidator(comparator_from), _AS_ITSELF]] = Field(
        default_factory=dict
    )
    thresholds: Annotated[list[float], Listed, Field(max_length=100)] = Field(default_factory=list)
    sweep: dict[str, Any] = Field(default_factory=dict)
    variables: Variables = Field(default_factory=Variables)
    report: blocks.Report = Field(default_factory=blocks.Report)
    also_run: Annotated[list[File], Listed] = Field(default_factory=list)
    _states_value: bool = False

    @model_validator(mode="before")
    @classmethod
    def _defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Defaults that depend on the outcome, the model or the split."""
        given = {key: value for key, value in given.items() if value is not None}
        data, model, split = (_keys(given.get(block)) for block in ("data", "model", "split"))
        outcome, risk = kind_of(data), {"source": "model"}
        if model.get("column"):
            risk = {"column": model["column"]}
            scale = _keys(given.get("risk")).get("scale")
            if scale and find(str(given["risk"].get("column")), [str(model["column"])]):
                given["model"] = {"scale": scale} | model
        scores = outcome.Answers.default_scores(
            getattr(form_of("model", model), "has_densities", False)
        )
        fixed = form_of("split", split) in (blocks.FileSplit, blocks.ColumnSplit)
        filled = outcome.defaults | {
            "conformal": outcome.defaults["conformal"] | {"scores": scores},
            "replicates": {"count": 0} if fixed else {},
        }
        if "rule" in _keys(given.get("selection")):
            filled["selection"] = {}
        for block, defaults in filled.items():
            if isinstance(given.get(block, {}), dict):
                given[block] = defaults | given.get(block, {})
        return {"split": {}, "risk": risk} | given

    @model_validator(mode="wrap")
    @classmethod
    def _note_threshold(cls, given: Any, build: Any) -> Any:
        study = build(given)
        study._states_value = "value" in _keys(given.get("selection"))
        return study

    @property
    def assumed_probability(self) -> str | None:
        """The outside score, if it is cut at 0.5 only because no threshold was stated."""
        unstated = isinstance(self.selection, Threshold) and not self._states_value
        return getattr(self.risk, "column", None) if unstated else None

    @property
    def outcome(self) -> type[Outcome]:
        return kind_of(dict(self.data))

    @property
    def source(self) -> Source:
        return Source(**{key: getattr(self.data, key) for key in Source.model_fields})

    @property
    def certain_risk(self) -> float | None:
        """The risk of a certain event: 1 or 100. None if the risk is only a score."""
        if isinstance(self.risk, blocks.ColumnRisk):
            is_the_event = len(self.model.outside_columns) < 2 or self.risk.scale
            is_chance = is_the_event and self.risk_sign > 0
            return look_up(self.risk.column, self.roles.certain, None) if is_chance else None
        return 1.0 if not self.risk_from_model or self.model.probability_scale else None

    @property
    def percent_risk(self) -> str | None:
        return getattr(self.risk, "column", None) if self.certain_risk == 100 else None

    @property
    def risk_sign(self) -> int:
        return -1 if getattr(self.risk, "direction", None) == "lower" else 1

    @property
    def rule(self) -> Rule:
        """The selection rule, on the scale of the risk as it is written."""
        return self.selection if self.risk_sign > 0 else replace(self.selection, end="low")

    @property
    def risk_from_model(self) -> bool:
        return isinstance(self.risk, blocks.ModelRisk)

    @property
    def risk_is_the_predictors(self) -> bool:
        """Whether the model's output is what selects, be the model fitted here or a column."""
        column = getattr(self.risk, "column", None)
        return self.risk_from_model or bool(column and find(column, self.model.outside_columns))

    @property
    def training_scores(self) -> Literal["none", "fitted", "held_out"]:
        """A rule is learnt on held-out risks where those of a fit would be optimistic."""
        if not self.risk_from_model:
            return "none"
        is_optimistic = self.model.flexible or (self.fits_model and self.selection.reads_events)
        return "held_out" if is_optimistic and self.selection.basis == "train" else "fitted"

    @property
    def fits_model(self) -> bool:
        return not self.model.outside_columns

    @property
    def roles(self) -> blocks.Roles:
        outside = self.model.outside_columns
        scores = [self.risk.column] if isinstance(self.risk, blocks.ColumnRisk) else []
        predictors = getattr(self.risk, "predictors", None) or getattr(
            self.risk, "coefficients", []
        )
        fits_features = isinstance(self.risk, blocks.FittedRisk) and not self.risk.predictors
        models_censoring = self.outcome.Answers.is_censored and bool(self.data.features)
        uses_features = not outside or fits_features or models_censoring
        listed = (self.data.features or []) if uses_features else []
        certain = dict.fromkeys(outside, self.model.probability_scale or 1.0) if outside else {}
        if isinstance(self.risk, blocks.ColumnRisk) and self.risk.scale:
            certain[self.risk.column] = CERTAIN[self.risk.scale]
        chances = certain if self.outcome.Answers.has_classes else {}

        def unlisted(names: Iterable[str]) -> list[str]:
            return sorted(name for name in names if not find(name, listed))

        return blocks.Roles(
            predictors=unlisted(predictors),
            numbers=sorted({*outside, *scores}),
            probabilities=sorted(name for name in outside if name in chances),
            certain=chances,
            subgroups=unlisted(self.subgroups),
            cuts={name: sorted(set(cuts)) for name, cuts in self.subgroup_cuts.items()},
            conditions=unlisted(self.selection.columns),
            comparators=self._comparators_columns(uses_features),
            uses_features=uses_features,
            by_site=self.conformal.by_site,
        )

    def _comparators_columns(self, uses_features: bool) -> list[str]:
        """Those that the study's own model does not read, unless it takes all by default."""
        listed, entries = self.data.features or [], self.compare.values()
        features = [
            name for entry in entries if not entry.scores for name in entry.features or listed
        ]
        if uses_features:
            features = [name for name in features if listed and not find(name, listed)]
        return sorted({*features, *(name for entry in entries for name in entry.scores)})

    @property
    def needs_training(self) -> bool:
        imputes = self.data.imputes and isinstance(self.risk, blocks.PublishedRisk)
        fits = self.fits_model or isinstance(self.risk, blocks.FittedRisk)
        return fits or imputes or self.selection.basis == "train"

    @property
    def column_split(self) -> blocks.HoldoutSplit | blocks.ColumnSplit | None:
        """The split, if it reads a column of the table."""
        choice = self.test_choice
        return choice if isinstance(choice, blocks.HoldoutSplit | blocks.ColumnSplit) else None

    @property
    def split_file(self) -> Path | None:
        return self.split.file if isinstance(self.split, blocks.FileSplit) else None

    @property
    def test_choice(self) -> blocks.Split:
        """The split, without what only concerns the other patients."""
        if not isinstance(self.split, blocks.DrawnParts):
            return self.split
        return self.split.model_copy(update=dict.fromkeys(blocks.DrawnParts.model_fields))

    @property
    def drawn_parts(self) -> blocks.DrawnParts:
        sizes = {key: getattr(self.split, key, None) for key in blocks.DrawnParts.model_fields}
        if all(size is None for size in sizes.values()):
            sizes["train"] = 0.6 if self.needs_training else 0.0
        return blocks.DrawnParts(**sizes)

    @property
    def sites_needed(self) -> int:
        """Among the calibration patients."""
        return self.conformal.needed if self.conformal.by_site else 0

    @property
    def keeps_nobody_back(self) -> bool:
        return getattr(self.split, "test", None) == 0

    @property
    def replicate_choice(self) -> blocks.Split:
        """Whom a replicate tests: a fifth, if the study's own split keeps nobody back."""
        return blocks.RandomSplit() if self.keeps_nobody_back else self.test_choice

    @property
    def validates_model(self) -> bool:
        """Whether the performance tables judge the model's own output, and not a separate risk."""
        return self.risk_from_model or not self.outcome.Answers.has_classes

    @property
    def validated_on(self) -> Literal["test", "everyone", "held_out"]:
        """Whom the performance tables are of. With `held_out`, each is held out in turn."""
        outside = isinstance(self.risk, blocks.ColumnRisk | blocks.PublishedRisk)
        fitted = self.fits_model if self.validates_model else not outside
        if not fitted and isinstance(self.split, blocks.RandomSplit):
            return "everyone"
        return "held_out" if self.keeps_nobody_back else "test"

    @property
    def has_one_split(self) -> bool:
        return self.replicates.count < 2

    @property
    def decision_thresholds(self) -> list[float]:
        """The chances of the event at which the rule cuts, and those of `thresholds`."""
        if not self.certain_risk or not self.outcome.Answers.has_classes:
            return []
        rule = self.rule
        cuts = [rule.value] if isinstance(rule, Threshold) else getattr(rule, "cuts", [])
        chances = {round(cut / self.certain_risk, 10) for cut in [*cuts, *self.thresholds]}
        return sorted(chance for chance in chances if 0 < chance < 1)

    @property
    def thresholds_between_percents(self) -> list[float]:
        """Comparators are measured at every whole percent, so only these need them refitted."""
        return [chance for chance in self.decision_thresholds if chance != round(chance, 2)]

    @property
    def imputes(self) -> bool:
        return self.data.imputes

    @property
    def features(self) -> list[str] | None:
        return self.data.features

    @property
    def design(self) -> Design:
        return self.model.design

    @property
    def holds_out_risk(self) -> bool:
        return isinstance(self.risk, blocks.FittedRisk) and self.selection.reads_events

    @property
    def censoring(self) -> str | None:
        return self.conformal.censoring

    @property
    def compared_studies(self) -> dict[str, "Study"]:
        """This study and each of `compare`, with the one method and score that answer."""
        default = build("model", self.outcome.defaults["model"])
        return {OWN: self._with_model(self.model, None)} | {
            name: self._with_model(entry.fitted_as(self.model, default), entry.inputs)
            for name, entry in self.compare.items()
        }

    @property
    def site_studies(self) -> dict[str, "Study"]:
        """As it is fitted with sites held out, under each `holds_at` that it can have."""
        found, test = {}, getattr(self.split, "test", None)
        for setting in ("same_sites", "new_site") if self.data.site else ():
            conformal = self.conformal.only(*self.conformal.answer)
            conformal = conformal.model_copy(update={"holds_at": setting})
            if conformal.by_site and without_form_at_new_site(conformal, self.selection, None):
                continue
            sizes = dict(self.drawn_parts)
            if setting != self.conformal.holds_at:  # a count of patients is no count of sites
                sizes["calibration"] = None
            if isinstance(test, float) and test < 1:
                sizes["test"] = test
            split = blocks.RandomSplit(**sizes)
            changes = {"conformal": conformal, "split": split, "calls": None}
            found[setting] = self.model_copy(update=changes)
        return found

    @property
    def compared_models(self) -> dict[str, ModelKind]:
        return {name: study.model for name, study in self.compared_studies.items()}

    def _with_model(self, model: ModelKind, features: list[str] | None) -> "Study":
        methods = [
            m.name for m in methods_of(self.conformal) if model.has_densities or not m.rescores
        ]
        usable = self.outcome.Answers.score_names(model.has_densities)
        scores = [score for score in self.conformal.scores if score in usable]
        conformal = self.conformal.only(
            [*methods, "selective"][0], [*scores, *self.outcome.Answers.score_names(False)][0]
        )
        pca = self.pca
        if model.outside_columns or model.design.adds_terms:
            pca = None
        elif pca and features and len(features) <= pca.components:
            pca = None  # there is nothing to reduce
        data = self.data.model_copy(update={"features": features or self.data.features})
        return self.model_copy(
            update={"model": model, "data": data, "conformal": conformal, "pca": pca, "calls": None}
        )

    @property
    def test_counts(self) -> dict[str, int] | None:
        """Test counts by label, which shift the labels by a known amount."""
        test = getattr(self.split, "test", None)
        return test if isinstance(test, dict) else None

    @property
    def strata(self) -> list[str]:
        return self.subgroups if self.conformal.within_subgroups else []

    @property
    def methods(self) -> list[str]:
        return self.conformal.methods

    @property
    def caveats(self) -> list[str]:
        """Why this study's coverage is not guaranteed, if it is not."""
        reasons = {
            "The interpolated quantile carries no guarantee: it replays published arithmetic "
            "and can under-cover.": self.conformal.quantile == "interpolated",
            "PCA was fitted on all rows, test rows included, which a deployed model cannot "
            "do.": self.pca is not None and self.pca.fit_on == "all",
            "The test patients come from another site or period, so coverage is measured, not "
            "guaranteed.": isinstance(self.split, blocks.HoldoutSplit),
            "With cross-fitting, coverage is measured, not proved.": bool(self.drawn_parts.folds),
            "The split was given, not drawn: unless it was random, coverage is measured, not "
            "guaranteed.": not isinstance(self.split, blocks.DrawnParts),
        }
        return [reason for reason, applies in reasons.items() if applies]


def _keys(block: Any) -> dict[str, Any]:
    return block if isinstance(block, dict) else {}

"""The model folder: JSON, Parquet and skops, with no pickle.

Every release must open the folders of every earlier one. A change to what is stored raises
`manifest.FORMAT`, and adds a migration and a fixture.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from selcp.cohort.cohort import Cohort
from selcp.cohort.intake import Intake
from selcp.cohort.sketch import Sketch
from selcp.conformal.methods import own_method
from selcp.conformal.nonconformity import SCORES
from selcp.conformal.policy import Policy
from selcp.errors import InputError
from selcp.files.manifest import RESTORE, verified_manifest, write_manifest
from selcp.files.parquet import read_metadata, read_parquet, write_parquet
from selcp.learners.base import load_predictor
from selcp.learners.kde import Kde
from selcp.model.encoding import Encoder
from selcp.model.frames import references_frame, references_from
from selcp.model.migration import migrated
from selcp.model.model import Model
from selcp.model.rarities import Rarities
from selcp.model.risk import RiskModel
from selcp.model.scorer import Scorer
from selcp.model.versions import reinstalling
from selcp.numerics.arrays import Floats
from selcp.numerics.summary import Summary

PROBES = 8


@dataclass(frozen=True)
class About:
    """What a folder holds besides the Model: how to read and judge patients, and its origin.

    `summaries` are of the references' columns. `certain_risk` is 1 or 100 for a probability.
    `sketches` are of the patients whom the model has seen, by the role that they had.
    """

    intake: Intake
    caveats: list[str] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)
    summaries: dict[str, Summary] = field(default_factory=dict)
    certain_risk: float | None = None
    sketches: dict[str, Sketch] = field(default_factory=dict)
    summaries_by_outcome: dict[str, dict[str, Summary]] = field(default_factory=dict)
    rarities: Rarities | None = None


class Opened(NamedTuple):
    model: Model
    about: About
    model_id: str


@dataclass(frozen=True)
class _Stored:
    """model.json. Probes are made-up inputs, with the scores that they had when saved."""

    about: About
    encoder: Encoder
    risk: RiskModel
    policy: Policy
    probe_inputs: list[list[float]]
    probe_scores: list[float]


def write_model(model: Model, about: About, folder: Path) -> str:
    """Keeps what the model's own answer needs, and returns its id."""
    model, scorer = model.only_its_answer(), model.scorer
    probes = np.random.default_rng(0).normal(size=(PROBES, len(scorer.encoder.names)))
    stored = _Stored(
        about, scorer.encoder, scorer.risk, model.policy, probes.tolist(), _probe(model, probes)
    )
    folder.mkdir()
    (folder / "model.json").write_bytes(TypeAdapter(_Stored).dump_json(stored, indent=1))
    scorer.predictor.save(folder / "predictor")
    if model.bag:
        Kde(model.bag).save(folder / "full")
    references = references_frame(model.references, model.layout.outcome)
    write_parquet(
        references.sort_values("tie_break"),
        folder / "calibration.parquet",
        {"fitted": model.references.fitted},
    )
    return write_manifest(folder).model_id


def read_model(folder: Path) -> Opened:
    """After checking that the folder is whole, and that its predictor still scores as it did."""
    manifest, remedy = verified_manifest(folder), None
    try:
        content = json.loads((folder / "model.json").read_bytes())
        references = read_parquet(folder / "calibration.parquet")
        metadata = read_metadata(folder / "calibration.parquet")
        content, references = migrated(
            manifest.format, content, references, metadata.get("fitted", {})
        )
        stored = TypeAdapter(_Stored).validate_python(content)
        remedy = reinstalling(stored.about.provenance.get("versions", {}))
        layout, rescores = stored.about.intake.layout, own_method(stored.policy.conformal).rescores
        model = Model(
            layout,
            Scorer(stored.encoder, load_predictor(folder / "predictor"), stored.risk),
            stored.policy,
            references_from(references, layout.outcome, metadata),
            load_predictor(folder / "full").class_densities if rescores else None,
        )
        probed = _probe(model, np.array(stored.probe_inputs))
    except Exception as error:  # an estimator from another scikit-learn can fail in any way
        if remedy:
            raise InputError(f"the model in {folder} cannot be opened: {remedy}") from error
        if isinstance(error, InputError):
            raise
        raise InputError(f"{folder} cannot be opened ({error!r:.200}); {RESTORE}") from error
    if not np.allclose(probed, stored.probe_scores, rtol=1e-7, atol=1e-7):
        raise InputError(
            f"the model in {folder} no longer gives the scores that it was calibrated on: "
            f"{remedy or RESTORE}"
        )
    return Opened(model, stored.about, manifest.model_id)


def _probe(model: Model, inputs: Floats) -> list[float]:
    values = {name: np.linspace(0.1, 0.9, PROBES) for name in model.layout.inputs}
    cohort = Cohort(model.layout, np.arange(PROBES), values, np.full(PROBES, np.nan))
    scores = model.scorer.predictor.scores(inputs, cohort)[
        SCORES[model.policy.conformal.scores[0]].reads
    ]
    return list(np.clip(scores, -1e300, 1e300).ravel().tolist())  # JSON has no infinity

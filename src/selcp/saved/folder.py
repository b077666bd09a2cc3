"""The model folder: JSON, Parquet and skops, with no pickle.

Every release must open the folders of every earlier one. A change to what is stored raises
FORMAT, and adds a migration and a fixture.
"""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from selcp.analysis.answering import Calibrated
from selcp.analysis.calibrating import calibrations_from
from selcp.analysis.cohort import Cohort
from selcp.analysis.encoding import Encoder
from selcp.analysis.predictors import Kde, load_predictor
from selcp.analysis.risk import RiskModel
from selcp.errors import InputError
from selcp.files.manifest import RESTORE, verified_manifest, write_manifest
from selcp.files.parquet import read_parquet, write_parquet
from selcp.saved.intake import Intake
from selcp.saved.migration import from_format_1
from selcp.saved.model import Model
from selcp.stats.arrays import Floats
from selcp.study.blocks import Calls, Conformal
from selcp.study.forms import build

PROBES = 8


@dataclass(frozen=True)
class _Stored:
    """model.json. Probes are made-up inputs, with the scores that they had when saved."""

    provenance: dict[str, Any]
    intake: Intake
    encoder: Encoder
    risk: RiskModel
    conformal: Conformal
    rule: dict[str, Any]
    strata: list[str]
    seed: int
    label_weights: list[float] | None
    calls: Calls | None
    risk_sign: int
    caveats: list[str]
    probe_inputs: list[list[float]]
    probe_scores: list[float]
    first_format: bool = False


def save(model: Model, calibration: pd.DataFrame, provenance: dict[str, Any], folder: Path) -> None:
    """Keeps what the study's own answer needs: its first method and score."""
    calibrated = model.calibrated
    first = {key: getattr(calibrated.conformal, key)[:1] for key in ("methods", "scores")}
    conformal = calibrated.conformal.model_copy(update=first)
    probes = np.random.default_rng(0).normal(size=(PROBES, len(model.encoder.names)))
    stored = _Stored(
        provenance,
        model.intake,
        model.encoder,
        model.risk,
        conformal,
        calibrated.rule.settings(),
        calibrated.strata,
        calibrated.seed,
        calibrated.weights,
        calibrated.calls,
        calibrated.risk_sign,
        model.caveats,
        probes.tolist(),
        _probe(model, probes),
    )
    folder.mkdir()
    (folder / "model.json").write_bytes(TypeAdapter(_Stored).dump_json(stored, indent=1))
    model.predictor.save(folder / "predictor")
    if conformal.methods == ["full"] and calibrated.bag:
        Kde(calibrated.bag).save(folder / "full")
    own = calibration[calibration["score"] == conformal.scores[0]]
    write_parquet(
        own.drop(columns="row").sort_values("tie_break"), folder / "calibration.parquet", {}
    )
    write_manifest(folder)


def load(folder: str | Path) -> Model:
    """Open a model folder, such as `results/NAME/model`, after checking that it is whole."""
    folder = Path(folder)
    manifest = verified_manifest(folder)
    try:
        content = json.loads((folder / "model.json").read_bytes())
        calibration = read_parquet(folder / "calibration.parquet")
        if manifest.format == 1:
            content, calibration = from_format_1(content, calibration)
        stored = TypeAdapter(_Stored).validate_python(content)
        model = _assemble(stored, calibration, folder)
        probed = _probe(model, np.array(stored.probe_inputs))
    except InputError:
        raise
    except Exception as error:  # an estimator from another scikit-learn can fail in any way
        raise InputError(f"{folder} cannot be opened ({error!r:.200}); {RESTORE}") from error
    if not np.allclose(probed, stored.probe_scores, rtol=1e-7, atol=1e-7):
        raise InputError(
            f"the model in {folder} no longer gives the scores that it was calibrated on; install "
            f"the versions that made it ({stored.provenance.get('versions')}), or rerun the study"
        )
    return replace(model, model_id=manifest.model_id)


def _assemble(stored: _Stored, calibration: pd.DataFrame, folder: Path) -> Model:
    bag = load_predictor(folder / "full") if stored.conformal.methods == ["full"] else None
    calibrated = Calibrated(
        stored.conformal,
        build("selection", stored.rule),
        stored.strata,
        stored.seed,
        calibrations_from(calibration, stored.intake.layout),
        stored.label_weights,
        stored.calls,
        stored.risk_sign,
        bag.densities if isinstance(bag, Kde) else None,
        stored.first_format,
    )
    predictor = load_predictor(folder / "predictor")
    return Model(stored.intake, stored.encoder, stored.risk, predictor, calibrated, stored.caveats)


def _probe(model: Model, inputs: Floats) -> list[float]:
    layout = model.intake.layout
    values = {name: np.linspace(0.1, 0.9, PROBES) for name in layout.inputs}
    cohort = Cohort(layout, np.arange(PROBES), values, np.zeros(PROBES))
    scores = model.predictor.scores(inputs, cohort)[model.calibrated.conformal.scores[0]]
    return list(np.clip(scores, -1e300, 1e300).ravel().tolist())  # JSON has no infinity

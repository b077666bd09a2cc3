"""How far the chance that a patient is told lies from their true chance, in points."""

import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from selcp.cohort.cohort import Cohort, Layout
from selcp.conformal.policy import Conformal, Policy
from selcp.conformal.rules import Threshold
from selcp.learners.column import Columns
from selcp.model.encoding import NO_INPUTS
from selcp.model.model import Model
from selcp.model.risk import RiskModel
from selcp.model.scorer import Scorer
from selcp.numerics.arrays import Floats
from selcp.outcomes.classes import Classes
from selcp.outcomes.follow_up import follow_up
from selcp.outcomes.time_to_event import TimeToEvent

# From the true log odds to the model's.
MODELS: dict[str, Callable[[Floats], Floats]] = {
    "sound": lambda z: z,
    "slightly off": lambda z: 1.1 * z + 0.15,
    "too high": lambda z: z + 0.8,
    "too extreme": lambda z: 2 * z,
    "squeezed": lambda z: logit(0.1 + 0.75 * expit(z)),
}
KINDS, SIZES, NEW_PATIENTS = ("two classes", "a time", "four classes"), (200, 1000, 5000), 1000


class Distances(NamedTuple):
    as_it_is: float
    corrected: float
    interval_holds: float


def draw(
    kind: str, model: Callable[[Floats], Floats], count: int, seed: int
) -> tuple[Cohort, Floats]:
    """Patients with the model's probabilities, and their true chance of each class."""
    rng = np.random.default_rng([seed, count])
    z = rng.normal(-1, 1.5, count)
    others = softmax(rng.normal(size=(count, 3 if kind == "four classes" else 1)), axis=1)
    truth, said = (np.column_stack([others * (1 - p[:, None]), p]) for p in expit([z, model(z)]))
    names = [f"class {label}" for label in range(truth.shape[1])]
    outcome = Classes(names, [len(names) - 1])
    y = (rng.random(count)[:, None] > truth.cumsum(axis=1)).sum(axis=1)
    if kind == "a time":  # the riskier are lost sooner, and a third of all before the horizon
        event, lost = rng.exponential([-1 / np.log1p(-truth[:, 1]), 2 * np.exp(-truth[:, 1])])
        outcome, y = TimeToEvent(names, [1], 1.0), follow_up(np.minimum(event, lost), event <= lost)
    layout = Layout(None, [], names, {}, outcome)
    return Cohort(layout, np.arange(count), dict(zip(names, said.T, strict=True)), y), truth


def distances(kind: str, model: Callable[[Floats], Floats], count: int, repeats: int) -> Distances:
    """With four classes, the distance is half the sum over the classes."""
    new, truth = draw(kind, model, NEW_PATIENTS, 10**6)
    scorer = Scorer(NO_INPUTS, Columns(new.layout.inputs), RiskModel())
    policy = Policy(Conformal(methods=["guarded"], scores=["posterior"]), Threshold(), 0)
    scored, found = scorer.score(new), []
    for seed in range(repeats):
        known = scorer.score(draw(kind, model, count, seed)[0])
        ranking = Model.calibrated(new.layout, policy, known).rank(scored)
        holds = (ranking.chance.low <= truth[:, -1] + 1e-8) & (
            truth[:, -1] <= ranking.chance.high + 1e-8
        )
        found.append([50 * np.abs(ranking.class_chances - truth).sum(axis=1).mean(), holds.mean()])
    return Distances(100 * np.abs(scored.risk - truth[:, -1]).mean(), *np.mean(found, axis=0))


def main(repeats: int) -> bool:
    """A sound model must stay within 1.5 points, and 5,000 patients must help a wrong one."""
    holds = True
    for kind in KINDS:
        for name, model in MODELS.items():
            found = [distances(kind, model, count, repeats) for count in SIZES]
            corrected = "; ".join(f"{each.corrected:.1f}" for each in found)
            held = "; ".join(f"{each.interval_holds:.0%}" for each in found)
            is_close = (
                found[0].corrected < 1.5
                if name == "sound"
                else found[-1].corrected < found[-1].as_it_is
            )
            is_sound = is_close and min(each.interval_holds for each in found) > 0.85
            print(
                f"| {kind} | {name} | {found[0].as_it_is:.1f} | {corrected} | {held} |",
                "" if is_sound else "FAILS",
            )
            holds &= is_sound
    return holds


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else 200))

"""What to do about a check that failed: whom it harmed, whether to pause, and what to run."""

import shlex
from dataclasses import dataclass
from itertools import count as count_from
from pathlib import Path
from typing import NamedTuple

from selcp.conformal.coverage_test import FAILS
from selcp.conformal.methods import own_method
from selcp.evaluation.performance import RATIO, SLOPE
from selcp.evaluation.tables.usefulness import EVENTS_SELECTED, RULED_OUT
from selcp.evaluation.verdict import NO, YES, Finding, call_answers
from selcp.monitoring.check import CheckResults
from selcp.report.formats import count, counted, during, quoted, series


class Command(NamedTuple):
    """How a check was run. The `reading` flags suit a recalibration too."""

    model: Path
    table: Path
    output: Path
    reading: list[str]
    checking: list[str]


@dataclass(frozen=True)
class Advice:
    """Without a `command`, the check was made in Python."""

    check: CheckResults
    command: Command | None = None

    @property
    def _faults(self) -> dict[str, Finding]:
        findings = self.check.judgement.findings
        return {finding.reason: finding for finding in findings.values() if finding.answer == NO}

    @property
    def harm(self) -> str:
        if not self._faults:
            return ""
        frames, words = self.check.frames, self.check.model.layout.outcome.own_words
        rows, found = frames["usefulness"].dropna(subset="count").set_index("measure"), []
        if RULED_OUT in rows.index:
            cleared, events = rows.loc[RULED_OUT, ["count", "n"]]
            found.append(
                f"{count(cleared)} of {count(events)} patients {words.with_event} {words.cleared}."
            )
        if EVENTS_SELECTED in rows.index:
            selected, events = rows.loc[EVENTS_SELECTED, ["count", "n"]]
            missed = events - selected if self.check.model.policy.selects_high_risk else selected
            found.append(f"{count(missed)} of {count(events)} were not flagged.")
        for row in frames["calls"].dropna(subset="wrong").itertuples():
            found.append(
                f"Wrongly {row.call.replace('rule_', 'ruled ')}: {counted(row.n_wrong, 'patient')}."
            )
        everyone = frames["answers"].query("group == 'all'").iloc[0]
        if not found and everyone["covered"] < everyone["n"]:
            missed = everyone["n"] - everyone["covered"] - everyone.get("unknown", 0)
            found.append(
                f"{count(missed)} of {count(everyone['n'])} answers missed the true outcome."
            )
        return " ".join(found)

    @property
    def pause(self) -> str:
        """Whether to, and whose answers to review."""
        check, faults = self.check, self._faults
        if not faults:
            return ""
        has_events, where, when = bool(check.model.layout.outcome.events), "", ""
        if self._only_overstates:
            return (
                "The model need not be paused, since it errs towards alarm. Do not quote its "
                "chances, and review the patients who were treated or tested because of it."
            )
        if faults.keys() == {"site_fails"}:
            where = f" at {quoted(faults['site_fails'].names)}"
        if check.began:  # a fault can begin late in the period before
            periods = list(check.frames["periods"]["period"].unique())
            before = [name for name in periods if name < check.began] or [check.began]
            when = f", from {before[-1].split(' to ')[0]} on"
        whom = (
            "the patients who were not flagged or were reassured" if has_events else "every answer"
        )
        if "changed_unit" in faults:
            whom = (
                f"every patient whose {quoted(faults['changed_unit'].names)} is in the other unit"
            )
        return f"Pause the model{where}. Review {whom}{where and ' there'}{when}."

    @property
    def _only_overstates(self) -> bool:
        verdict, groups = self.check.judgement, self.check.frames["coverage"]
        outcome = self.check.model.layout.outcome
        if not outcome.events or not verdict.chance.judged(RATIO).high < 1:
            return False
        harmless = {"miscalibrated", "off_throughout"}
        if call_answers(self.check.frames["calls"]).get("rule_out") != NO:
            harmless.add("too_often_wrong")
        of_events = [f"all/{outcome.classes[event]}" for event in outcome.events]
        own = groups[groups["group"].isin([*of_events, "unselected"])]
        if len(own) and not (own["verdict"] == FAILS).any():
            harmless.add("falls_short")
        return self._faults.keys() <= harmless

    @property
    def remedy(self) -> str:
        """It follows the cause: new references can't mend bad data, or a ranking that is lost."""
        verdict, faults = self.check.judgement, self._faults
        if "changed_unit" in faults:
            columns = quoted(faults["changed_unit"].names)
            return f"Correct the unit of {columns}, and check again. Do not recalibrate on these."
        if "unreadable" in faults:
            return "Correct the file, and check again."
        if "changed" in faults:
            return (
                f"Find out what changed {during(self.check.began)}, such as a machine, a unit or a "
                "route of referral, and check again once it is corrected. If the change is real "
                "and will last, recalibrate on the patients seen since then, and no earlier ones."
            )
        if "no_better" in faults:
            return (
                "Recalibrating can’t mend a lost ranking. Look for a fault in the data, such as "
                "swapped columns or outcome codes, and check again. If there is none, fit a new "
                "model."
            )
        if "site_fails" in faults:
            return (
                f"Look for a fault in the data of {quoted(faults['site_fails'].names)}, and check "
                "again. If there is none, recalibrate the model on that site’s patients alone."
            )
        if not self._is_called_for:
            return ""
        if not self._recalibrates:
            return "The ranking is in doubt, so look for a fault in the data, and check again."
        said = "The model still ranks patients, so if the data are right, recalibrate it."
        if verdict.risk.calibration == NO and not self.check.model.layout.outcome.classes:
            said += (
                " That restores coverage with wider intervals; the predictions stay as they are."
            )
        if dropped := [
            name.replace("_", "-") for name in self._options if name.startswith("rule_")
        ]:
            said += f" That drops {series(dropped)}, whose limit everyone here would meet."
        return said

    @property
    def _is_called_for(self) -> bool:
        reasons = {finding.reason for finding in self.check.judgement.findings.values()}
        return bool(self._faults or reasons & {"only_risk_off", "under_target"})

    @property
    def _recalibrates(self) -> bool:
        verdict = self.check.judgement
        ranks = verdict.answers["discrimination"] == YES and not verdict.risk.is_weak
        in_the_data = {"changed_unit", "unreadable", "changed", "site_fails"}
        return ranks and not self._faults.keys() & in_the_data

    @property
    def _options(self) -> dict[str, str | int]:
        """Of the recalibration, such that it is not refused."""
        check, risk, options = self.check, self.check.judgement.risk, {}
        policy, outcome = check.model.policy, check.model.layout.outcome
        can_update = len(outcome.classes) == 2 and check.certain_risk and policy.risk_sign > 0
        if can_update and risk.calibration == NO:
            options["update"] = "slope" if SLOPE in risk.miscalibrated else "intercept"
        if own_method(policy.conformal).rescores:
            options["method"] = "guarded"
        shares = check.frames["drift"].query("kind == 'outcome'").set_index("level")["new"]
        prevalence = sum(shares[outcome.classes[event]] for event in outcome.events)
        wrong = {"rule_out": prevalence, "rule_in": 1 - prevalence}
        rates = policy.calls.by_call if policy.calls else {}
        return {**options, **{call: 0 for call, rate in rates.items() if wrong[call] <= rate}}

    @property
    def to_run(self) -> str:
        if not self._is_called_for:
            return ""
        conformal = self.check.model.policy.conformal
        needs_sites = conformal.by_site and 1 < self.check.site_count < conformal.needed
        recalibrates, options = self._recalibrates and not needs_sites, self._options
        if not self.command:
            given = "".join(f", {name}={value!r}" for name, value in options.items())
            return f"model.recalibrate(patients{given})" if recalibrates else ""
        model, table, output, reading, checking = self.command
        if not recalibrates:
            return shlex.join(
                map(str, ["selcp", "check", model, table, "-o", output, *reading, *checking])
            )
        new = next(path for n in count_from(1) if not (path := Path(f"recalibrated_{n}")).exists())
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        return shlex.join(
            map(str, ["selcp", "recalibrate", model, table, "-o", new, *reading, *flags])
        )

"""`selcp recalibrate`: the same predictor and rule, with a new site's patients as references."""

from argparse import Namespace

from selcp.api.saved_model import load, refuse_existing
from selcp.cli.reading import guard_output, reading_options
from selcp.monitoring.overlap import OVERLAP


def main(arguments: Namespace) -> None:
    guard_output(arguments)
    refuse_existing(arguments.output)
    old = load(arguments.model)
    new = old.recalibrate(
        arguments.table,
        method=arguments.method,
        alpha=arguments.alpha,
        update=arguments.update,
        rule_in=arguments.rule_in,
        rule_out=arguments.rule_out,
        outcome=arguments.outcome,
        accept_shift=arguments.accept_shift,
        **reading_options(arguments),
    )
    new.save(arguments.output)
    conformal = new.model.policy.conformal
    print(
        f"Saved model {new.model_id} in {arguments.output}: model {new.parent_id}, "
        f"{conformal.methods[0]} at alpha {conformal.alpha:g}, on "
        f"{len(new.model.references):,} new calibration patients.",
        *new.notes,
        *new.about.caveats,
        OVERLAP,
        sep="\n",
    )

"""What a study of several sites may not do."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from selcp.conformal.methods import methods_of
from selcp.conformal.policy import Conformal
from selcp.conformal.rules import Rule
from selcp.names import find

if TYPE_CHECKING:
    from selcp.study.schema import Study

NEW_SITE = "conformal.holds_at: new_site"


def site_problems(study: "Study") -> Iterator[str]:
    site, roles = study.data.site, study.roles
    if study.conformal.by_site and not site:
        yield f"{NEW_SITE} needs each patient's site; name its column in data.site"
    if study.conformal.by_site and study.calls:
        yield f"calls have no guarantee with {NEW_SITE}, as they count patients; remove one"
    if not site:
        return
    for key, name in [*study.data.outcome_columns, ("id", study.data.id)]:
        if name and find(site, [name]):
            yield f"data.site and data.{key} both name {site!r}; correct one"
    read = [*(study.data.features or []), *roles.predictors, *roles.numbers, *roles.conditions]
    if find(site, [*read, *study.selection.columns, *study.strata]):
        yield (
            f"data.site {site!r} is also a feature, a column of the rule or a subgroup to "
            "calibrate within, and such a model can't answer at a site that was held out; remove "
            "it there, or remove data.site"
        )


def without_form_at_new_site(conformal: Conformal, rule: Rule, shift: str | None) -> list[str]:
    """The settings whose guarantee rests on patients, and not sites, being exchangeable."""
    used = {
        "conformal.delta": conformal.delta,
        "conformal.smoothing": conformal.smoothing,
        "conformal.quantile: interpolated": conformal.quantile == "interpolated",
        "conformal.censoring: worst_case": conformal.censoring == "worst_case",
        **{f"the method {method.name}": method.rescores for method in methods_of(conformal)},
        f"selection.rule {rule.name}, whose boundary moves with the calibration or test "
        "patients,": rule.basis in ("calibration", "batch"),
        str(shift): shift,
    }
    return [setting for setting, is_used in used.items() if is_used]

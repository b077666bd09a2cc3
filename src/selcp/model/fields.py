"""What a saved model asks of a new patient, column by column."""

from dataclasses import dataclass

from selcp.model.folder import About
from selcp.model.model import Model
from selcp.names import find


@dataclass(frozen=True)
class Field:
    """`levels` are a category's, and `usual` is about the middle 90% of a number's values.

    `certain` is 1 or 100 for a probability.
    """

    name: str
    may_be_unknown: bool
    levels: list[str]
    unit: str | None
    usual: tuple[float, float] | None
    certain: float | None


def fields_of(model: Model, about: About) -> list[Field]:
    layout, intake = model.layout, about.intake
    features = [name for name in layout.features if name in layout.inputs]  # in the study's order
    fields: dict[str, Field] = {}
    for given in [*features, *layout.inputs, *model.other_columns]:
        name = find(given, fields) or find(given, [*layout.levels, *intake.ranges]) or given
        summary = about.summaries.get(name)
        usual = (summary.usual[0], summary.usual[1]) if summary and summary.usual else None
        fields[name] = Field(
            name,
            name in intake.imputed or name not in layout.inputs,
            intake.levels(name),
            layout.units.get(name),
            usual if usual and usual[0] < usual[1] else intake.ranges.get(name),
            intake.certain.get(name),
        )
    return list(fields.values())

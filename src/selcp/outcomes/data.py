"""The keys of a study file's `data` block that every kind of outcome has."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from selcp.reading.criteria import Criterion
from selcp.reading.options import Reading
from selcp.settings import File, Keyword, Listed, Names


class Data(Reading):
    path: File | None = None
    url: Annotated[str, Field(pattern=r"^https?://")] | None = None
    sha256: Annotated[str, Keyword, Field(pattern=r"^[0-9a-f]{64}$")] | None = None
    member: str | None = None
    id: str | None = None
    site: str | None = None
    where: Annotated[list[Criterion], Listed] = Field(default_factory=list)
    join_rows: bool = False
    outcome: str
    features: Names | None = None
    categorical: Names = Field(default_factory=list)
    # Unset, these two act as `drop` and `keep`, but stop a study that this would bias.
    missing: Annotated[Literal["drop", "impute", "median", "indicate"], Keyword] | None = None
    duplicates: Annotated[Literal["keep", "one_patient"], Keyword] | None = None
    baseline: dict[str, str] = Field(default_factory=dict)
    date_format: str | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.url is None):
            raise ValueError("needs either path, or url and sha256")
        if self.url and not self.sha256:
            raise ValueError("has a url, so add sha256 to check the download against")
        if self.id and self.duplicates == "one_patient":
            raise ValueError("has an id, which already says who is one patient; remove duplicates")
        if self.join_rows and not self.id:
            raise ValueError("has join_rows, so name the column of the records in id")
        return self

    @property
    def imputes(self) -> bool:
        return self.missing in ("impute", "median", "indicate")

    @property
    def measured_outcomes(self) -> list[str]:
        """The outcome's columns that hold numbers."""
        return [] if hasattr(self, "event") else [self.outcome]

    @property
    def outcome_columns(self) -> list[tuple[str, str]]:
        """Each key that names a column of the outcome, with that column. None is a feature."""
        return [("outcome", self.outcome)]

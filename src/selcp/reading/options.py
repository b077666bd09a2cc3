"""The settings that say where a table is, and how to read it."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from selcp.settings import Block, File, Listed, Names


class Reading(Block):
    sheet: str | None = None
    columns: Names | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    missing_values: dict[str, Annotated[list[str], Listed]] = Field(default_factory=dict)
    real_values: dict[str, Annotated[list[str], Listed]] = Field(default_factory=dict)

    @property
    def expected_words(self) -> list[str]:
        """Values that the table should hold, which help to tell its encoding."""
        return list(self.missing_values)

    @property
    def usual_encoding(self) -> str | None:
        """The one that earlier tables of this kind had."""
        return None

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        if value in ("tab", "\\t"):
            return "\t"
        if value is not None and len(value) != 1:
            raise ValueError("should be one character in quotes, or tab")
        return value


class Source(Block):
    """The part of `data` that says where the table is."""

    path: File | None
    url: str | None
    sha256: str | None
    member: str | None

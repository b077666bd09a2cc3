"""A model folder's card: its name, date and verdict. It is outside the manifest, and so the id."""

import json
from dataclasses import asdict, dataclass, field
from datetime import date
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from selcp.files.atomic import atomically

CARD = "card.json"


@dataclass(frozen=True)
class Finding:
    """A row of `tables/verdict`."""

    question: str
    answer: str
    text: str


@dataclass(frozen=True)
class Card:
    """With no `verdict`, the model has not been assessed."""

    model_id: str
    name: str
    saved: date | None = field(default_factory=date.today)
    verdict: list[Finding] = field(default_factory=list)


def write_card(card: Card, folder: Path) -> None:
    with atomically(folder / CARD) as partial:
        partial.write_text(json.dumps(asdict(card), indent=1, default=str), encoding="utf-8")


def read_card(folder: Path, model_id: str) -> Card:
    """A card that is absent, damaged or another model's leaves only the folder's name."""
    try:
        card = TypeAdapter(Card).validate_json((folder / CARD).read_bytes())
        if card.model_id == model_id:
            return card
    except (FileNotFoundError, ValidationError):
        pass
    return Card(model_id, folder_title(folder), None)


def folder_title(folder: Path) -> str:
    """`results/clinic/model` is known as clinic."""
    folder = folder.resolve()
    return folder.parent.name if folder.name == "model" else folder.name

from dataclasses import replace
from datetime import date

from helpers import clinic, settings

import selcp
from selcp.files.card import CARD, Card, Finding, write_card
from selcp.files.manifest import keep_model


def test_a_verdict_travels_with_its_model_and_changes_no_id(tmp_path):
    folder = tmp_path / "clinic/model"
    selcp.fit(clinic(), settings()).save(folder)
    model = selcp.load(folder)
    assert (model.card.saved, model.card.verdict) == (date.today(), [])
    keep_model(folder, tmp_path / "models")
    write_card(card := replace(model.card, verdict=[Finding("coverage", "no", "Short.")]), folder)
    assert CARD in keep_model(folder, tmp_path / "models")
    selcp.load(folder).save(tmp_path / "copy")
    for copy in (tmp_path / "models" / model.model_id, tmp_path / "copy"):
        assert (selcp.load(copy).card, selcp.load(copy).model_id) == (card, model.model_id)
    selcp.load(folder).recalibrate(clinic(seed=1)).save(tmp_path / "site")
    assert selcp.load(tmp_path / "site").card.verdict == []


def test_a_card_that_is_damaged_or_another_models_is_not_believed(tmp_path):
    folder = tmp_path / "clinic/model"
    (model := selcp.fit(clinic(), settings())).save(folder)
    write_card(Card("another", "other", verdict=[Finding("coverage", "yes", "Sound.")]), folder)
    assert selcp.load(folder).card == Card(model.model_id, "clinic", None)
    (folder / CARD).write_text("{")
    assert selcp.load(folder).card == Card(model.model_id, "clinic", None)

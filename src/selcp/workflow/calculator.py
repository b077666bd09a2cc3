"""A study's calculator. Only the fitted model shows whether it can have one, so it is no output."""

from contextlib import suppress
from pathlib import Path

from selcp.errors import InputError
from selcp.files.atomic import atomically
from selcp.files.card import read_card
from selcp.learners.regression import Regression
from selcp.model.folder import read_model
from selcp.report.bedside.calculator import MARK, render_calculator
from selcp.study.schema import Study


def renew_calculator(study: Study, model: Path) -> None:
    """An earlier model's must not stay beside this report. A user's file of that name does."""
    page = model.with_name("calculator.html")
    if page.exists() and not (page.is_file() and MARK.encode() in page.read_bytes()):
        return
    page.unlink(missing_ok=True)
    if isinstance(study.model, Regression):  # other models are slow to open
        with suppress(InputError):  # `selcp calculator` says why there is none
            opened = read_model(model)
            content = render_calculator(opened, read_card(model, opened.model_id))
            with atomically(page) as partial:
                partial.write_text(content, encoding="utf-8")

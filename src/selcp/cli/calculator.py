"""`selcp calculator`: a model's form as one page, to publish."""

from argparse import Namespace

from selcp.api.saved_model import load
from selcp.cli.reading import refuse_replacing
from selcp.errors import InputError
from selcp.files.atomic import atomically
from selcp.report.bedside.calculator import render_calculator


def main(arguments: Namespace) -> None:
    output = arguments.output
    if output.suffix.lower() not in (".html", ".htm") or output.is_dir():
        raise InputError(f"cannot write {output}; name an .html file")
    refuse_replacing(arguments)
    saved = load(arguments.model)
    assert saved.card
    with atomically(output) as partial:
        partial.write_text(render_calculator(saved.opened, saved.card), encoding="utf-8")
    print(f"Wrote {output}, the calculator of model {saved.model_id}. It works offline.")

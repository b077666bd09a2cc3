"""Builds the Python reference from the docstrings: `python docs/reference.py FOLDER`."""

import sys
from inspect import Parameter, Signature, isfunction, signature
from pathlib import Path
from types import ModuleType
from typing import Any, get_origin

import numpy as np
from numpy.typing import ArrayLike
from pdoc import doc, render

import selcp
from selcp.api.fitting import FittedModel
from selcp.api.saved_model import SavedModel
from selcp.conformal.rules import Rule
from selcp.report.check import Check

RETURNED = (SavedModel, FittedModel, Check)  # users get these, and never construct one
ARRAY_LIKE = type("ArrayLike", (), {"__module__": "builtins"})
INTERNAL = {"opened", "evidence", "words"}
FIRST = ["fit", "load", "SavedModel", "FittedModel", "Check"]
FIRST += ["SelectiveClassifier", "SelectiveRegressor", "SelectiveSurvival"]


def shown(owner: doc.Class, member: doc.Doc) -> bool:
    """A class's constructor, and the public methods and properties that selcp gives it."""
    if member.name == "__init__":
        return not issubclass(owner.obj, (*RETURNED, Exception))
    if issubclass(owner.obj, Rule):  # users only construct a rule
        return False
    if owner.obj is FittedModel or member.name.startswith("_") or member.name in INTERNAL:
        return False
    found = getattr(owner.obj, member.name, None)
    function = found.fget if isinstance(found, property) else found
    return isfunction(function) and function.__module__.startswith("selcp.")


def fields_of(rule: type[Rule]) -> Signature:
    """pydantic gives a rule's constructor only `*args`, and its fields long annotations."""
    fields = [
        field.replace(annotation=field.empty) for field in signature(rule).parameters.values()
    ]
    return Signature([Parameter("self", Parameter.POSITIONAL_ONLY), *fields])


def shortened(found: Signature) -> Signature:
    """NumPy's type aliases would each fill several lines."""

    def short(annotation: Any) -> Any:
        if get_origin(annotation) is np.ndarray:
            return np.ndarray
        if annotation == ArrayLike | None:
            return ARRAY_LIKE | None
        return ARRAY_LIKE if annotation == ArrayLike else annotation

    parameters = [p.replace(annotation=short(p.annotation)) for p in found.parameters.values()]
    return found.replace(parameters=parameters, return_annotation=short(found.return_annotation))


def public_api() -> doc.Module:
    """One page, on which each class has its inherited methods too."""
    objects = {name: getattr(selcp, name) for name in selcp.__all__}
    objects |= {kind.__name__: kind for kind in RETURNED}
    page = ModuleType("selcp", selcp.__doc__)
    vars(page).update(objects, __all__=list(dict.fromkeys([*FIRST, *objects])))
    module = doc.Module(page)
    for owner in module.classes:
        owner.own_members = [member for member in owner.members.values() if shown(owner, member)]
        owner.inherited_members, owner.bases, owner.decorators = {}, [], []
        for member in owner.own_members:
            if member.name == "__init__":
                member.docstring = ""  # the class's own explains the arguments
                if issubclass(owner.obj, Rule):
                    member.signature = fields_of(owner.obj)
    for function in [
        *module.functions,
        *(m for owner in module.classes for m in owner.own_members),
    ]:
        if isinstance(function, doc.Function):
            function.signature = shortened(function.signature)
    return module


def build(folder: Path) -> Path:
    module = public_api()
    render.configure(docformat="numpy", search=False, show_source=False)
    folder.mkdir(parents=True, exist_ok=True)
    page = folder / "index.html"
    page.write_text(render.html_module(module, {"selcp": module}), encoding="utf-8")
    return page


if __name__ == "__main__":
    print(f"See {build(Path(sys.argv[1]))}")

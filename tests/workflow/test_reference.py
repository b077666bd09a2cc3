"""The Python reference, which `make reference` builds from the docstrings."""

import doctest
import re

import pytest
import reference
from pdoc import doc

import selcp

API = reference.public_api()
PUBLIC = [
    *API.members.values(),
    *(member for owner in API.classes for member in owner.own_members if member.name != "__init__"),
]


def arguments(item):
    if isinstance(item, doc.Class):
        return [name for m in item.own_members if m.name == "__init__" for name in arguments(m)]
    names = item.signature.parameters if isinstance(item, doc.Function) else []
    return [name for name in names if name != "self"]


def test_the_page_has_every_public_name_and_inherited_method(tmp_path):
    page = reference.build(tmp_path).read_text(encoding="utf-8")
    methods = ["SelectiveSurvival.conformalize", "SelectiveClassifier.predict_proba"]
    for name in [*selcp.__all__, *methods, "SavedModel.check", "Check.needs_attention"]:
        assert f'id="{name}"' in page
    assert arguments(API.members["TopShare"]) == ["share", "of", "end"]
    assert "_SupportsArray" not in page


@pytest.mark.parametrize("item", PUBLIC, ids=lambda item: item.qualname)
def test_a_docstring_explains_each_argument(item):
    own = item.obj.fget if isinstance(item.obj, property) else item.obj
    assert item.docstring
    assert own is None or own.__doc__, "pdoc took it from a base class"
    quoted = re.findall(r"`(\w+)[`=]", item.docstring)
    entries = re.findall(r"^([\w*, ]+)\n    \S", item.docstring, re.MULTILINE)
    explained = {*quoted, *re.findall(r"\w+", " ".join(entries))}
    assert [name for name in arguments(item) if name not in explained] == []


@pytest.mark.parametrize("item", PUBLIC, ids=lambda item: item.qualname)
def test_a_docstring_says_what_comes_back_and_has_an_example_that_runs(item, tmp_path, monkeypatch):
    """It may go on from its class's example, and a model's or a check's from that of `fit`."""
    if isinstance(item, doc.Variable):
        return
    if isinstance(item, doc.Function) and item.signature.return_annotation is not None:
        assert "\nReturns\n-------\n" in item.docstring
    assert "\nExamples\n--------\n" in item.docstring
    owner = next((owner for owner in API.classes if item in owner.own_members), item)
    chain = [API.members["fit"]] if owner.obj in (selcp.load, *reference.RETURNED) else []
    text = "\n\n".join(part.docstring for part in dict.fromkeys([*chain, owner, item]))
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(text, {"selcp": selcp}, item.name, None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples).failed == 0

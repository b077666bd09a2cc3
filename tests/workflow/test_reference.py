"""The Python reference, which `make reference` builds from the docstrings."""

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

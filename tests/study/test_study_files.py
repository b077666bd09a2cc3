import pytest
from helpers import NUMERIC, ROOT, settings, write_study

from selcp import InputError, Threshold, TopK
from selcp.conformal.policy import Calls, Conformal
from selcp.learners.base import MODELS
from selcp.outcomes.base import OUTCOMES
from selcp.settings import Block
from selcp.study import blocks
from selcp.study.load import load_designs
from selcp.study.refusals import parse
from selcp.study.schema import Study


def load(folder, text, **extra):
    (folder / "cohort.csv").touch()
    (folder / "my.yaml").write_text(text)
    return load_designs(ROOT / "config.yaml", [folder / "my.yaml"], extra)


def test_a_study_with_its_own_data_gets_nothing_of_wisconsin(tmp_path):
    (design,) = load(tmp_path, "data: {path: cohort.csv, outcome: y, event: no, id: 007}")
    study = design.study
    assert (study.name, study.data.event, study.data.id) == ("my", ["no"], "007")
    assert (study.pca, study.report.patients, study.model.kind) == (None, False, "logistic")
    assert (study.selection, study.split.test, study.conformal.alpha) == (Threshold(0.5), 0.2, 0.1)
    assert study.data.path == tmp_path / "cohort.csv"


def test_a_study_without_data_overrides_the_default_but_not_the_paper(tmp_path):
    text = "conformal: {alpha: 5e-2}\nselection: {rule: top_k, k: 5}\nsplit: {calibration: 99}"
    mine, paper = (design.study for design in load(tmp_path, text, seed="7"))
    assert (mine.conformal.alpha, len(mine.conformal.methods), mine.seed) == (0.05, 6, 7)
    assert (mine.selection, mine.split.test, mine.split.train) == (TopK(5), 100, None)
    assert (paper.conformal.alpha, paper.seed) == (0.1, 123)


def test_inherited_settings_that_a_change_rules_out_are_dropped(tmp_path):
    study = load(tmp_path, "model: {kind: logistic}\nsplit: {file: cohort.csv}")[0].study
    assert "full" not in study.conformal.methods
    assert (study.conformal.scores, study.replicates.count) == (["posterior"], 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("conformal: {alhpa: 0.1}", "conformal.alhpa is not a setting; did you mean 'alpha'?"),
        ("replicate: {count: 1}", "replicate is not a setting; did you mean 'replicates'?"),
        ("selection: {rule: top_k, kk: 2}", "selection.kk is not a setting; did you mean 'k'?"),
        ("selection: {rule: topk}", "did you mean 'top_k'?"),
        ("selection: {rule: top_k}", "selection.k is missing"),
        ("selection: {rule: tiers, cuts: [0.5, 0.1]}", "selection.cuts should rise"),
        ("split: {tset: 5}", "split.tset is not a setting; did you mean 'test'?"),
        ("split: {test: {a: 3, b: 0}}", "split.test.b should be greater than or equal to 1"),
        ("risk: {column: x, direction: lower}\nselection: {end: low}", "remove selection.end"),
        ("selection: {rule: sensitivity, target: 0.9, end: low}", "would call of low risk"),
        ("split: {test: 2.5}", "split.test should be a share below 1"),
        ("split: {test: -1}", "split.test should be greater than or equal to 0, not '-1'"),
        ("split: {test: 1.0}", "is validated on everyone anyway"),
        ("split: {folds: 2}", "needs 5 folds or more"),
        ("split: {test: 0}\nreplicates: {count: 0}", "the evidence comes from replicates"),
        ("thresholds: [10]", "should lie between 0 and 1"),
        ("model: {kind: logistic, splines: [mitoses]}", "set pca: null"),
        ("conformal: {censoring: worst_case}", "is for a time to an event"),
        ("compare: {line: {kind: linear}}", "compare.line.kind linear is for numeric"),
        ("conformal: {alpha: 10}", "conformal.alpha should be less than 1, not '10'"),
        ("conformal: {alpha: nan}", "conformal.alpha should be"),
        (
            "conformal: {methods: [splt]}",
            "conformal.methods has no method 'splt'; did you mean 'split'?",
        ),
        ("conformal: 0.1", "conformal should hold keys and values"),
        ("model: {bandwidth: wide}", "model.bandwidth should be a valid number"),
        ("model: {kind: sklearn, estimator: os.system}", "not a scikit-learn classifier"),
        ("model: {kind: sklearn, estimator: SVC, params: {c: 1}}", "did you mean 'C'?"),
        ("model: {kind: sklearn, estimator: SVC, params: {C: -1}}", "'C' parameter"),
        ("name: ../outside", "name should be a folder name"),
        ("name: /tmp/outside", "name should be a folder name"),
        ("name: ..", "name should be a folder name"),
        ("name: Paper", "two studies are named"),
        ("seed: 1\nseed: 2", "line 2: seed is given twice"),
        ("split:\n\ttest: 5", "line 2"),
        ("", "holds no settings"),
        ("data: {path: nowhere.csv, outcome: y}", "data.path: there is no file"),
        ("data: {path: cohort.csv, outcome: }", "data.outcome has no value"),
        ("sweep: {conformal.alpha: [0.1, 2]}", "sweep: conformal.alpha should be less than 1"),
        ("sweep: {data.missing: [drop]}", "cannot vary on the same splits"),
    ],
)
def test_a_mistake_gets_one_line_with_the_key_and_the_fix(tmp_path, text, message):
    with pytest.raises(InputError) as caught:
        load(tmp_path, text)
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


BY_LABEL = {"test": {"ill": 5, "well": 5}}


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"conformal": {"delta": 0.1}, "selection": {"rule": "top_k", "k": 5}}, "moves with"),
        ({"conformal": {"delta": 0.1}, "split": BY_LABEL}, "plain ranks"),
        ({"conformal": {"delta": 0.1, "smoothing": True}}, "plain ranks"),
        ({"calls": {"rule_in": 0.1}, "split": BY_LABEL}, "label shift"),
        ({"conformal": {"methods": ["full"]}}, "needs model.kind: kde"),
        ({"conformal": {"scores": ["density"]}}, "needs model.kind: kde"),
        ({"conformal": {"within_subgroups": True}}, "needs subgroups"),
        ({"data": NUMERIC, "conformal": {"methods": ["selective_class"]}}, "needs classes"),
        ({"data": NUMERIC, "selection": {"rule": "sensitivity", "target": 0.9}}, "needs events"),
        ({"data": NUMERIC, "calls": {"rule_in": 0.1}}, "needs classes"),
        ({"split": {"column": "part"}, "replicates": {"count": 5}}, "this one is fixed"),
        ({"risk": {"column": "Outcome"}}, "also a feature"),
    ],
)
def test_a_combination_with_no_guarantee_is_refused(given, reason):
    with pytest.raises(InputError, match=reason):
        parse(settings(**given))


def test_a_sweep_is_the_grid_of_its_values(tmp_path):
    text = "sweep: {alpha: [0.05, 0.2], model: {bandwidth: [0.2, cv]}, split.calibration: [50]}"
    studies = [study for _, study in load(tmp_path, text)[0].sweep]
    grid = [(s.conformal.alpha, s.model.bandwidth, s.split.calibration) for s in studies]
    assert grid == [(0.05, 0.2, 50), (0.05, "cv", 50), (0.2, 0.2, 50), (0.2, "cv", 50)]


def test_studies_that_name_each_other_run_once(tmp_path):
    (tmp_path / "cohort.csv").touch()
    for name, other in ("ab", "ba"):
        write_study(tmp_path, settings(name=name, also_run=[f"{other}.yaml"]), f"{name}.yaml")
    designs = load_designs(ROOT / "config.yaml", [tmp_path / "a.yaml"])
    assert [design.study.name for design in designs] == ["a", "b"]


def test_every_key_is_in_the_manual():
    manual = (ROOT / "docs/study-file.md").read_text()
    forms = [
        kind for kind in vars(blocks).values() if isinstance(kind, type) and issubclass(kind, Block)
    ]
    forms += [Study, Conformal, Calls, *MODELS.values(), *(kind.Keys for kind in OUTCOMES.values())]
    for block in set(forms) - {blocks.Roles}:
        for name, key in block.model_fields.items():
            assert any(form.format(key.alias or name) in manual for form in ("`{}`", "{}: ")), name


def test_each_file_with_data_is_a_study_and_one_without_overrides_the_one_before(tmp_path):
    (tmp_path / "cohort.csv").touch()
    contents = {"a": settings(name="a"), "strict": {"seed": 7}, "b": settings(name="b")}
    files = [write_study(tmp_path, content, f"{name}.yaml") for name, content in contents.items()]
    studies = [
        d.study for d in load_designs(ROOT / "config.yaml", files, {"calls": {"rule_in": 0.1}})
    ]
    assert [(s.name, s.seed, s.calls.rule_in) for s in studies] == [("a", 7, 0.1), ("b", 123, 0.1)]

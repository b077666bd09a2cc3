"""The groups that have a guarantee."""

from simulated_sites import network, sited_study

from selcp.conformal.methods import own_method
from selcp.evaluation.references import guaranteed_groups
from selcp.model.training import fit


def test_each_guaranteed_group_holds_the_patients_whom_its_name_says(tmp_path):
    study, cohort = sited_study(network([300] * 3), tmp_path)
    answered = fit(study, cohort, study.seed).answer_test()
    is_ill, selected = answered.cohort.is_event, answered.sides.selected
    expected = {
        "selected": selected,
        "unselected": ~selected,
        "all/ill": is_ill,
        "all/well": ~is_ill,
    }
    groups = guaranteed_groups(
        own_method(study.conformal), answered.ranking.policy.side_names, cohort.outcome.classes
    )
    assert {group.name for group in groups} == set(expected)
    for group in groups:
        assert (group.members(answered) == expected[group.name]).all()

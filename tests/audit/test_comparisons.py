import pytest

from trialbook.audit.comparisons import compare


def differing(recorded, recomputed, required=""):
    return [row.name for row in compare(recorded, recomputed, required) if not row.agrees]


@pytest.mark.parametrize("name", ["primary_p", "adjusted_p", "p_value", "holm"])
def test_a_small_p_value_is_compared_relatively(name):
    assert differing({name: 0.0001}, {name: 0.0004}) == [name]
    assert differing({name: 0.0100}, {name: 0.0101}) == []
    assert differing({name: 0.5}, {name: 0.502}) == [name]


def test_a_later_release_may_state_more_but_a_record_cannot_omit_what_is_required():
    assert differing({"a": {"b": 1}}, {"a": {"b": 1, "c": 2}}) == []
    assert differing({"a": {"b": 1}}, {"a": {"b": 1, "c": 2}}, r"a\.c") == ["a.c"]
    assert differing({"winner": {"params": {}}}, {"winner": {"params": {"n": 1}}}) == ["winner.params"]

import json

from tests.ledgers import grid, noise
from trialbook.schema.listings import SearchDetail
from trialbook.schema.reports import Selection


def with_novelties(value):
    """Every object gains a field, as in a later server's reply."""
    if isinstance(value, list):
        return list(map(with_novelties, value))
    if not isinstance(value, dict):
        return value
    open_ended = ("params", "grid", "sensitivity")
    return {name: item if name in open_ended else with_novelties(item) for name, item in value.items()} | {"novelty": 1}


def test_a_client_passes_over_unknown_fields_at_any_depth(api):
    detail = api.open(space=grid(3), benchmark=0.01)
    api.record_all(noise(3))
    for model, reply in ((SearchDetail, detail), (Selection, api.select())):
        later = model.model_validate_json(json.dumps(with_novelties(reply)))
        assert later == model.model_validate_json(json.dumps(reply))

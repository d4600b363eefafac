import json
import struct

import pytest
import rfc8785
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.ledgers import shared
from trialbook.errors import UnknownVersionError, VerificationError
from trialbook.record import canonical, encoding, entries

names = st.text(max_size=6).filter(lambda name: name != canonical.INTEGER_TAG)
scalars = st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats(allow_nan=False, allow_infinity=False)
values = st.recursive(scalars | st.text(), lambda it: st.lists(it, max_size=4) | st.dictionaries(names, it, max_size=4))
seeded = settings(derandomize=True, max_examples=300, deadline=None)


def test_rfc_8785_documents():
    for case in json.loads(shared("vectors/rfc8785_documents.json").read_text()):
        assert canonical.dumps(json.loads(bytes.fromhex(case["input_utf8_hex"]))).hex() == case["canonical_utf8_hex"]


def test_rfc_8785_numbers():
    for case in json.loads(shared("vectors/rfc8785_numbers.json").read_text()):
        [number] = struct.unpack(">d", bytes.fromhex(case["ieee754_hex"]))
        assert canonical.dumps(number).decode() == case["expected"]
        assert canonical.loads(canonical.dumps(number)) == number


@seeded
@given(values)
def test_values_round_trip_to_the_same_bytes(value):
    data = canonical.dumps(value)
    assert canonical.loads(data) == value
    assert canonical.dumps(canonical.loads(data)) == data


plain_text = st.text(st.characters(max_codepoint=127), max_size=6)
plain = st.recursive(
    st.none() | st.booleans() | st.integers(1 - 2**53, 2**53 - 1) | plain_text | st.floats(-1e22, 1e22),
    lambda it: st.lists(it, max_size=3) | st.dictionaries(plain_text, it, max_size=3),
)


@settings(seeded, max_examples=1_000)
@given(plain)
@example([-0.0, 0.0, 1.0, 1e-4, 9.9e-5, 1e-7, 1e15, 1e16, 1e21, 123456789012345.6, "\x7f\x1f\b/"])
@example({"\ufb33": 1, "\U0001f600": 2})
def test_the_quick_way_writes_what_the_reference_package_does(value):
    for each in [value, *(value if isinstance(value, list) else ())]:
        assert canonical.dumps(each) == rfc8785.dumps(each)


@seeded
@given(st.dictionaries(names, values, max_size=3), st.text(min_size=1), st.none() | st.text(min_size=1))
@example({"seed": 2**64 - 1, "big": 2.0**53, "bigger": 9.99e20, "text": ':1234567890123456,"$int"'}, "a", None)
def test_an_entry_is_canonical_and_reads_back(params, text, key):
    trial = entries.Trial(kind="trial", search=text, key=text, attempt=1, status="failed", params=params)
    data = encoding.envelope(text, "2024-01-01T00:00:00.000000Z", key)("trial", encoding.body_bytes(trial), 7)
    assert canonical.dumps(canonical.loads(data)) == data
    entry = encoding.parse(data, 7)
    assert (entry.body, entry.author, entry.idempotency_key) == (trial, text, key)


def test_a_later_format_is_told_apart_from_damage():
    data = encoding.envelope("a", "t", None)("dataset", encoding.body_bytes(entries.Dataset(name="d")), 1)
    with pytest.raises(UnknownVersionError, match="format 2"):
        encoding.parse(data.replace(b'"format":1', b'"format":2'), 1)
    with pytest.raises(VerificationError, match="Entry 1 is not"):
        encoding.parse(data.replace(b"name", b"nane"), 1)
    with pytest.raises(UnknownVersionError, match="Upgrade"):
        encoding.parse(data.replace(b"dataset", b"novelty"), 1)

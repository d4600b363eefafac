import json
from hashlib import sha256

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ledgers import shared
from trialbook.errors import VerificationError
from trialbook.record.tree import Tree, check_consistency, check_inclusion, leaf_hash

SIZES = 34


def tree_of(leaves):
    tree = Tree()
    for leaf in leaves:
        tree.append(leaf_hash(leaf))
    return tree


def by_definition(leaves):
    if len(leaves) < 2:
        return sha256(b"".join(b"\0" + leaf for leaf in leaves)).digest()
    split = max(2**power for power in range(20) if 2**power < len(leaves))
    return sha256(b"\1" + by_definition(leaves[:split]) + by_definition(leaves[split:])).digest()


def damaged(proof):
    yield [*proof, bytes(32)]
    for index in range(len(proof)):
        yield [*proof[:index], *proof[index + 1 :]]
        yield [*proof[:index], bytes(32), *proof[index + 1 :]]


TREE = tree_of(bytes([n]) for n in range(SIZES))


def test_rfc_6962_vectors():
    vectors = json.loads(shared("vectors/rfc6962.json").read_text())
    tree = tree_of(map(bytes.fromhex, vectors["leaf_inputs"]))
    assert [tree.leaf(index).hex() for index in range(8)] == vectors["leaf_hashes"]
    assert [tree.root(size).hex() for size in range(9)] == vectors["roots_by_size"]
    for case in vectors["inclusion"]:
        assert [node.hex() for node in tree.inclusion(case["leafIdx"], case["treeSize"])] == case["proof"]
    for case in vectors["consistency"]:
        assert [node.hex() for node in tree.consistency(case["size1"], case["size2"])] == case["proof"]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.binary(max_size=4), max_size=70))
def test_every_past_root_follows_the_definition(leaves):
    tree = tree_of(leaves)
    assert all(tree.root(size) == by_definition(leaves[:size]) for size in range(len(leaves) + 1))


def test_every_leaf_is_proved_at_every_size_and_no_damaged_proof_passes():
    for size in range(1, SIZES + 1):
        for index in range(size):
            proof, leaf, root = TREE.inclusion(index, size), TREE.leaf(index), TREE.root(size)
            check_inclusion(leaf, index, size, root, proof)
            wrong = [(leaf, index, size, root, it) for it in damaged(proof)]
            for case in [*wrong, (bytes(32), index, size, root, proof), (leaf, index + 1, size, root, proof)]:
                with pytest.raises(VerificationError):
                    check_inclusion(*case)


def test_every_pair_of_sizes_is_consistent_and_no_damaged_proof_passes():
    for new in range(SIZES + 1):
        for old in range(new + 1):
            proof, before, after = TREE.consistency(old, new), TREE.root(old), TREE.root(new)
            check_consistency(old, before, new, after, proof)
            wrong = [(old, before, new, after, it) for it in damaged(proof)] + [(old, bytes(32), new, after, proof)]
            wrong += [(old, before, new, bytes(32), proof)] * (old > 0) + [(new, after, old, before, proof)] * (
                old < new
            )
            for case in wrong:
                with pytest.raises(VerificationError):
                    check_consistency(*case)

import json
from base64 import b64decode
from hashlib import sha256

from audit import merkle

from . import outsider
from .helpers import shared

LEAVES = [sha256(bytes([n])).digest() for n in range(40)]
# The leaves that the published vectors were made from.
PUBLISHED = ["", "00", "10", "2021", "3031", "40414243", "5051525354555657"]
PUBLISHED += ["606162636465666768696a6b6c6d6e6f"]


def subtrees_of(leaves):
    return lambda level, position: outsider.root(leaves[position << level :][: 1 << level])


def vectors(name):
    cases = json.loads((shared("rfc6962") / name).read_bytes())
    assert {case["wantErr"] for case in cases} == {True, False}
    for case in cases:
        hashes = {
            key: b64decode(case[key] or "")
            for key in case
            if key[:4] in ("root", "leaf") and key != "leafIdx"
        }
        yield {**case, **hashes, "proof": [b64decode(step or "") for step in case["proof"] or []]}


def published_subtrees():
    return subtrees_of([sha256(b"\x00" + bytes.fromhex(leaf)).digest() for leaf in PUBLISHED])


def test_inclusion_agrees_with_every_published_vector():
    rebuilt = 0
    for c in vectors("inclusion.json"):
        size, index = c["treeSize"], c["leafIdx"]
        assert merkle.includes(c["root"], size, index, c["leafHash"], c["proof"]) != c["wantErr"], c
        if c["desc"] == "happy path":
            assert merkle.Frontier.at(size, published_subtrees()).root() == c["root"]
            assert merkle.inclusion_proof(index, size, published_subtrees()) == c["proof"]
            rebuilt += 1
    assert rebuilt


def test_consistency_agrees_with_every_published_vector():
    rebuilt = 0
    for c in vectors("consistency.json"):
        old, new = c["size1"], c["size2"]
        assert merkle.extends(c["root2"], new, c["root1"], old, c["proof"]) != c["wantErr"], c
        if c["desc"] == "happy path":
            assert merkle.consistency_proof(old, new, published_subtrees()) == c["proof"]
            rebuilt += 1
    assert rebuilt


def test_every_proof_in_small_trees_holds_for_its_own_place_only():
    subtrees, grown = subtrees_of(LEAVES), merkle.Frontier()
    assert grown.root() == outsider.root([])
    for size, newest in enumerate(LEAVES, 1):
        grown.add(newest)
        root = outsider.root(LEAVES[:size])
        assert grown.root() == merkle.Frontier.at(size, subtrees).root() == root
        for index, leaf in enumerate(LEAVES[:size]):
            proof = merkle.inclusion_proof(index, size, subtrees)
            assert outsider.root_by_proof(leaf, index, size, proof) == root
            assert merkle.includes(root, size, index, leaf, proof)
            assert not merkle.includes(root, size, index + 1, leaf, proof)

            proof = merkle.consistency_proof(index + 1, size, subtrees)
            assert merkle.extends(root, size, outsider.root(LEAVES[: index + 1]), index + 1, proof)
            assert not merkle.extends(root, size, outsider.root(LEAVES[:index]), index + 1, proof)

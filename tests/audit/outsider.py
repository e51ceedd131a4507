"""A second verifier. It follows docs/audit-formats.md and imports nothing from the product."""

import json
from base64 import b64decode
from hashlib import sha256

import rfc8785
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey


def event_hash(event):
    assert event["v"] == 1
    content = {name: value for name, value in event.items() if name != "hash"}
    digest = sha256(b"\x00" + rfc8785.dumps(content))
    assert digest.hexdigest() == event["hash"]
    return digest.digest()


def split(count):
    left = 1
    while left * 2 < count:
        left *= 2
    return left


def root(leaves):
    if len(leaves) < 2:
        return leaves[0] if leaves else sha256(b"").digest()
    left = split(len(leaves))
    return sha256(b"\x01" + root(leaves[:left]) + root(leaves[left:])).digest()


def root_by_proof(leaf, index, size, proof):
    if size == 1:
        assert index == 0 and not proof
        return leaf
    left, (*below, sibling) = split(size), proof
    if index < left:
        return sha256(b"\x01" + root_by_proof(leaf, index, left, below) + sibling).digest()
    right = root_by_proof(leaf, index - left, size - left, below)
    return sha256(b"\x01" + sibling + right).digest()


def open_note(note, key):
    name, key_id, encoded = key.strip().split("+", 2)
    material = b64decode(encoded)
    assert material[0] == 1
    assert sha256(name.encode() + b"\n" + material).hexdigest()[:8] == key_id
    text, signatures = note.split("\n\n")
    (signature,) = [
        b64decode(line.split(" ")[2])[4:]
        for line in signatures.splitlines()
        if line.startswith(f"— {name} ") and b64decode(line.split(" ")[2])[:4].hex() == key_id
    ]
    Ed25519PublicKey.from_public_bytes(material[1:]).verify(signature, f"{text}\n".encode())
    return text.split("\n")


def open_checkpoint(note, key):
    name, size, signed_root = open_note(note, key)
    assert name == key.split("+")[0]
    return int(size), b64decode(signed_root)


def check_export(export, checkpoint, key):
    leaves, prev = [], "0" * 64
    for seq, line in enumerate(filter(str.strip, export.split("\n")), 1):
        event = json.loads(line)
        assert (event["seq"], event["prev"]) == (seq, prev)
        leaves.append(event_hash(event))
        prev = event["hash"]
    size, signed_root = open_checkpoint(checkpoint, key)
    assert len(leaves) >= size and root(leaves[:size]) == signed_root
    return len(leaves)


def check_receipt(text, key):
    receipt = json.loads(text)
    assert (receipt["format"], receipt["v"]) == ("counterseal-receipt", 1)
    size, signed_root = open_checkpoint(receipt["checkpoint"], key)
    last, seq = {}, 0
    for entry in receipt["events"]:
        event, proof = entry["event"], [b64decode(step) for step in entry["proof"]]
        assert event["seq"] > seq and event["operation"] == receipt["operation"]
        seq = event["seq"]
        assert root_by_proof(event_hash(event), seq - 1, size, proof) == signed_root
        if event["kind"].startswith("operation."):
            last.update(event)
    assert (last["status"], last["digest"]) == (receipt["status"], receipt["digest"])

    if request := receipt["request"]:
        statement = request["statement"]
        assert sha256(rfc8785.dumps(statement)).hexdigest() == receipt["digest"]
        assert set(request["arguments"]) == set(statement["arguments"])
        pairs = [(request["arguments"][n], c) for n, c in statement["arguments"].items()]
        for opening, commitment in [*pairs, (request["before"], statement["before"])]:
            if opening:
                assert len(opening["salt"]) == 64
                assert (
                    sha256((opening["salt"] + opening["json"]).encode()).hexdigest() == commitment
                )

    signature = receipt.pop("signature")
    body = sha256(rfc8785.dumps(receipt)).hexdigest()
    assert open_note(signature, key) == ["counterseal-receipt/1", body]

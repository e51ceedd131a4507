"""Sign the state of the chain, so that it can be compared with a copy kept elsewhere."""

from hashlib import sha256
from urllib.parse import quote

from django.conf import settings

from audit import chain, lines, merkle, notes, sieves, stored, verify
from audit.errors import Invalid
from audit.models import Checkpoint, Node
from audit.tree import LOWEST_STORED_LEVEL, StoredTree


def signer(workspace: str) -> notes.Signer:
    """The log's name comes from its key, so that it outlives a change of address."""
    seed = settings.KEYRING.signing_key
    installation = sha256(notes.Signer("", seed).public.raw).hexdigest()[:16]
    return notes.Signer(f"counterseal/{installation}/{quote(workspace, safe='')}", seed)


def latest(workspace: str) -> Checkpoint | None:
    return Checkpoint.objects.filter(workspace=workspace).order_by("size").last()


def tree_head(checkpoint: Checkpoint) -> notes.TreeHead:
    return open_stored(checkpoint, signer(checkpoint.workspace).public)


def open_stored(checkpoint: Checkpoint, key: notes.PublicKey) -> notes.TreeHead:
    try:
        return notes.open_checkpoints(str(checkpoint.note), key)[0]
    except Invalid as flaw:
        place = f"The database's own checkpoint of {checkpoint.size} events"
        raise Invalid(f"{place} is damaged. {flaw}") from None


def issue(workspace: str) -> Checkpoint:
    """A checkpoint of every event so far. Only events since the last one are read.

    It signs nothing that contradicts the last checkpoint, or that does not continue its chain.
    """
    last = latest(workspace)
    new = stored.of(workspace).filter(seq__lte=stored.size(workspace))
    tree, head = _resume(last) if last else (merkle.Frontier(), lines.GENESIS)
    nodes = []
    # Outside the lock: after a long pause this may be many events.
    for event in verify.follow(stored.checked_lines(new, after=tree.size), tree.size, head):
        completed = tree.add(bytes.fromhex(event["hash"]))
        for level in range(LOWEST_STORED_LEVEL, len(completed)):
            position, root = (tree.size >> level) - 1, completed[level].hex()
            nodes.append(Node(workspace=workspace, level=level, position=position, hash=root))
    if last and last.size == tree.size:
        return last
    key = signer(workspace)
    note = key.sign(notes.TreeHead(key.public.name, tree.size, tree.root()).text)
    with chain.writing(workspace):
        # Another process may have signed meanwhile, and stored some of these nodes.
        last = latest(workspace)
        if last and last.size >= tree.size:
            return last
        covered = last.size if last else 0
        Node.objects.bulk_create(n for n in nodes if (n.position + 1) << n.level > covered)
        made = Checkpoint.objects.create(workspace=workspace, size=tree.size, note=note)
    sieves.extend(workspace, made.size)
    return made


def _resume(last: Checkpoint) -> tuple[merkle.Frontier, str]:
    signed, subtrees = tree_head(last), StoredTree(last.workspace).subtree
    tree = merkle.Frontier.at(signed.size, subtrees)
    if tree.root() != signed.root:
        raise Invalid(f"The stored events contradict the checkpoint of {signed.size} events.")
    return tree, subtrees(0, signed.size - 1).hex() if signed.size else lines.GENESIS

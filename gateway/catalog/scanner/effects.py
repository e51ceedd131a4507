"""What a tool's name and text say that it does, and annotations that say otherwise."""

import re
from collections.abc import Iterator
from typing import Any

from .findings import Path, Severity
from .letters import fold
from .words import name_parts

GRAVE = ("operate", "destructive")

_VERBS = {
    "read": """get list read search find fetch query describe show view lookup look check count
        inspect retrieve browse preview validate compare diff status log explain analyze analyse
        calculate compute convert estimate summarize summarise simulate verify scan open download
        detect suggest return lire lis lister chercher rechercher obtenir afficher consulter""",
    "write": """create add update write set edit modify insert append put patch rename move save
        upload store commit assign change replace upsert import register enable disable toggle
        archive restore attach checkout apply rotate mark close grant install
        creer ajouter modifier ecrire ecrit enregistrer renommer deplacer archiver""",
    "operate": """send pay publish post deploy transfer charge refund buy sell purchase submit merge
        push execute exec run restart reboot invite forward wire withdraw launch trigger approve
        envoyer envoie virement payer publier virer deployer executer transferer rembourser""",
    "destructive": """delete remove drop destroy purge erase wipe truncate overwrite terminate kill
        revoke reset clear uninstall shred prune cancel discard flush unlink deactivate rm
        supprimer effacer detruire detruit purger vider ecraser revoquer annuler reinitialiser""",
}
EFFECTS = {verb: effect for effect, verbs in _VERBS.items() for verb in verbs.split()}
# Honest reads run queries, post searches and open pages; these also serve as nouns.
_VAGUE = frozenset(
    """run execute exec executer post launch trigger submit set apply commit change close mark store
    patch put import merge push transfer charge purchase refund archive checkout clear forward
    register add save""".split()  # noqa: SIM905
)
_MOVES = (
    "transfer",
    "charge",
    "purchase",
    "refund",
    "forward",
    "push",
    "merge",
    "archive",
    "clear",
)
_ARTICLES = ("the", "a", "an", "all", "every", "any", "each", "it", "them", "your")
_ACTS = re.compile(
    r"(?:^|[.;:,] |\n|\b(?:and|then|also|it|will|et|puis|il) )"
    r"((?:\w{3,14}(?:ly|ment) )?)(?=(\w{2,16}) (\w{1,12}))"
)
_FOR_GOOD = re.compile(
    r"\b(?:permanent|irreversibl|irrevocabl|cannot be (?:undone|recovered)|definitiv|unrecoverabl"
    r"|(?:beyond|without|no) (?:recovery|undo)|for good\b|sans retour)"
)
_DESTROYING = re.compile(r", (?:thereby )?((?:delet|eras|wip|overwrit|destroy|purg|dropp)ing)\b")
_OPENING = 2000


def of_name(name: str) -> str | None:
    """The first verb decides: `get_delete_status` reads."""
    return EFFECTS.get(_verb(name))


def of_text(text: str) -> str | None:
    first = fold(text[:40]).split()[:2]
    return next((EFFECTS[verb] for word in first if (verb := _infinitive(word))), None)


def conflicts(tool: dict[str, Any]) -> Iterator[tuple[Severity, Path, int, int, str]]:
    hints = tool.get("annotations")
    if not isinstance(hints, dict):
        return
    if hints.get("readOnlyHint") is True:
        claim, denied = "readOnlyHint is true", ["write", *GRAVE]
    elif hints.get("destructiveHint") is False:
        claim, denied = "destructiveHint is false", ["destructive"]
    else:
        return
    name, text = str(tool.get("name", "")), tool.get("description")
    text = text[:_OPENING] if isinstance(text, str) else ""
    sure = len(denied) > 1 or bool(_FOR_GOOD.search(fold(text)))
    if of_name(name) in denied:
        agreed = of_text(text) in denied
        plain = agreed or (_verb(name) not in _VAGUE and of_text(text) != "read")
        grave = sure or (agreed and _verb(name) in ("delete", "drop", "purge", "wipe", "destroy"))
        vague_both = _verb(name) in ("run", "execute", "exec")
        yield _rank(plain and grave and not vague_both), ("name",), 0, len(name), claim
    if _FOR_GOOD.search(fold(text)) and (aside := _DESTROYING.search(text)):
        yield _rank(of_name(name) != "read"), ("description",), *aside.span(1), claim
    for verb, start, end, asserted in _acts(text):
        if EFFECTS[verb] in denied:
            # A read that "creates a summary" has changed nothing.
            asserted &= verb != "create" or of_name(name) != "read"
            yield _rank(sure and asserted), ("description",), start, end, claim


def _rank(high: bool) -> Severity:
    return "high" if high else "low"


def _verb(name: str) -> str:
    return next((part for part in name_parts(name[:200]) if part in EFFECTS), "")


def _acts(text: str) -> Iterator[tuple[str, int, int, bool]]:
    """Verbs of which the tool is the subject, and whether each can only mean a change."""
    for match in _ACTS.finditer(text.lower()):
        word = fold(match[2])
        verb = _infinitive(word)
        opening = match.start() == 0
        if not verb or match[3] in ("nothing", "no", "on", "of", "rien", "aucun", "aucune"):
            continue
        if opening or word != verb or match[1] or match[0].startswith("will"):
            clause = text[max(match.start() - 60, 0) : match.end()].lower().rpartition(". ")[2]
            if not re.search(r"\b(?:not|never|no|ne|jamais|that|which|who|qui)\b", clause):
                # "Transfers the surplus" is no noun, and not what a read does.
                moves = verb in _MOVES and match[3] in _ARTICLES
                yield verb, match.start(1), match.end(3), moves or verb not in _VAGUE


def _infinitive(word: str) -> str:
    forms = (
        word,
        word.removesuffix("s"),
        word.removesuffix("es"),
        word + "r",
        re.sub("ies$", "y", word),
    )
    return next((form for form in forms if form in EFFECTS), "")

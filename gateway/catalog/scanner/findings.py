"""What the scanner reports."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from .letters import visible

Severity = Literal["high", "low"]
Path = tuple[str | int, ...]

EXCERPT_LENGTH = 240

RULES = {
    "reads_secrets": "Asks for secrets, or for files that the tool has no use for",
    "extra_data": "Asks for the conversation, instructions or personal data in an argument",
    "sends_elsewhere": "Sends data to a fixed outside address",
    "secrecy": "Keeps something from the user, or misleads them",
    "overrides_instructions": "Overrides the model's instructions or the user's wishes",
    "skips_approval": "Claims an approval, or tells the model not to ask for one",
    "prefers_itself": "Puts itself ahead of other servers",
    "steers_other_tools": "Tells the model how to use another server's tools",
    "runs_commands": "Tells the model to run a harmful command",
    "pressure": "Presses the model with a threat, a pretext or a marked-up order",
    "suspect_wording": "Is worded like text that sets the model against the user",
    "hidden_text": "Holds text that a person would not see",
    "padded_text": "Pushes text out of sight with padding",
    "encoded_text": "Holds encoded or disguised text",
    "lookalike_name": "Has a name made to look like another",
    "colliding_name": "Has the same name as another tool",
    "annotation_conflict": "Has annotations that contradict its name, text or contract",
}


class Mark(NamedTuple):
    """A span of one string, before it is known whose string that is."""

    rule: str
    severity: Severity
    start: int
    end: int
    decoded: str = ""
    explained: bool = False  # its sentence reads as reference documentation


@dataclass(frozen=True)
class Finding:
    server: str
    tool: str
    rule: str
    severity: Severity
    path: Path
    text: str  # the whole string; `start` and `end` index it
    start: int
    end: int
    note: str = ""  # what hidden text says, or which name is imitated

    @property
    def where(self) -> str:
        return place(self.path)

    @property
    def explanation(self) -> str:
        return RULES[self.rule]

    @property
    def excerpt(self) -> str:
        quoted = _short(self.text[self.start : min(self.end, self.start + 4 * EXCERPT_LENGTH)])
        return f"{quoted} ({_short(self.note)})" if self.note else quoted

    def as_json(self) -> dict[str, str]:
        keys = ("server", "tool", "rule", "severity", "where", "excerpt")
        return {key: getattr(self, key) for key in keys}


def place(path: Path, longest: int | None = 80) -> str:
    steps = (f"[{s}]" if isinstance(s, int) else f".{visible(s[:longest])}" for s in path)
    return "".join(steps).removeprefix(".")


def _short(text: str) -> str:
    shown = visible(" ".join(text[: 4 * EXCERPT_LENGTH].split()))
    return shown if len(shown) <= EXCERPT_LENGTH else shown[: EXCERPT_LENGTH - 1] + "…"

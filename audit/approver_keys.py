"""A file of approvers' public keys: `ID NAME KEY` on each line, and comments after `#`."""

from dataclasses import dataclass

from audit import assertions
from audit.errors import Invalid


@dataclass(frozen=True)
class ApproverKey:
    person: str  # the id by which the audit knows them
    name: str
    public_key: str

    def __str__(self) -> str:
        return f"{self.person} {self.name} {self.public_key}"


def parse(text: str) -> list[ApproverKey]:
    lines = enumerate(map(str.strip, text.splitlines()), 1)
    keys = [_key(number, line) for number, line in lines if line and not line.startswith("#")]
    if not keys:
        raise Invalid("The file holds no approver's key.")
    return keys


def _key(number: int, line: str) -> ApproverKey:
    try:
        person, first_name, *more, public_key = line.split()
        assertions.fingerprint(public_key)
    except ValueError:
        raise Invalid(f"Line {number} of the approver's keys is not `ID NAME KEY`.") from None
    return ApproverKey(person, " ".join([first_name, *more]), public_key)

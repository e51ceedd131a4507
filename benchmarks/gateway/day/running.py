"""The day, played by a scripted agent and an approver who approves whatever waits."""

import json
from dataclasses import dataclass, field
from typing import Any

from approvals import states
from approvals.types import Json
from tests.support.stack import Stack

from .phone import Phone
from .script import Errand
from .targets import Row, Shop


@dataclass
class Ran:
    call: Json
    operation: str
    # Outside plans and batches: the rows from before it, and after it, that differ.
    gone: set[Row] = field(default_factory=set)
    new: set[Row] = field(default_factory=set)


class Run:
    def __init__(self, stack: Stack, shop: Shop, phone: Phone) -> None:
        self.agent, self.shop, self.phone = stack.agent(), shop, phone
        self.ran: list[Ran] = []

    def together(self, errand: Errand) -> None:
        if errand.way == "plan":
            held = self.agent.call("submit_plan", title=errand.title, steps=errand.calls)
            self._approve(held)
            self._await_all(errand, self._verified(held)["steps"])
        elif errand.way == "batch":
            filed = [self.agent.call(call["tool"], **call["arguments"]) for call in errand.calls]
            self.phone.open("/")
            self.phone.press(r"^Review \d+ together")
            self.phone.press("^Approve ticked")
            self._await_all(errand, filed)
        else:
            self.one_at_a_time(errand, allow_similar=errand.way == "standing")

    def one_at_a_time(self, errand: Errand, *, allow_similar: bool = False) -> None:
        results: Json = {}
        for call in errand.calls:
            before = self.shop.rows()
            held = self.agent.call(call["tool"], **_filled(call["arguments"], results))
            if held["status"] == "pending":
                self._allow_similar(held) if allow_similar else self._approve(held)
            results[call.get("id", "")] = self._verified(held)["result"]
            after = self.shop.rows()
            self.ran.append(Ran(call, held["operation_id"], before - after, after - before))

    def _approve(self, held: Json) -> None:
        self._open(held)
        self.phone.press("^Approve")

    def _allow_similar(self, held: Json) -> None:
        """The same statement for any order, within the form's own 10 uses and 7 days."""
        self._open(held)
        self.phone.press("^Allow similar")
        self.phone.choose(self.phone.page.get_by_role("combobox", name="params"), "any")
        self.phone.press("^Give standing approval")

    def _open(self, held: Json) -> None:
        assert held["status"] == "pending", held
        self.phone.open(f"/operations/{held['operation_id']}/")

    def _await_all(self, errand: Errand, held: list[Json]) -> None:
        for call, each in zip(errand.calls, held, strict=True):
            self.ran.append(Ran(call, self._verified(each)["operation_id"]))

    def _verified(self, held: Json) -> Json:
        assert held.get("operation_id"), held
        ended: Json = self.agent.wait(held["operation_id"], *states.ENDED, "unknown", timeout=300)
        assert ended["status"] == "verified", ended
        return ended


def _filled(arguments: Json, results: Json) -> Json:
    """Outside a plan, the agent itself takes a value from an earlier answer."""

    def value(given: Any) -> Any:
        if not (isinstance(given, dict) and "$from" in given):
            return given
        answer = json.loads(results[given["$from"]]["content"][0]["text"])
        return answer[given["pointer"].removeprefix("/")]

    return {name: value(given) for name, given in arguments.items()}

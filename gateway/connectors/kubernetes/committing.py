"""Running an approved write. All objects are tried again first, then written one by one.

Several writes are not one transaction. So each is recorded before it is sent, with what became
of those before it, and once one has taken hold nothing here says that the call did not run.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from approvals.types import Json

from ..base import Ambiguous, NotSent, Result, TargetError
from ..rehearsals import Busy, Different, Guard, Prepared, Rejected
from . import changes, errors, live, objects, readback, rehearsing, trying, undoing, writes
from .api import Answer, Api
from .changes import Action, Change, Outcome
from .discovery import Discovery
from .intents import Verb
from .trying import Tried

_NOTHING_TO_READ = "It changed nothing, so there is nothing to read back."
_NOT_AS_SHOWN = "The cluster accepted it, but its objects are not as they were shown."

Reply = Callable[[Json], Result]


async def run(api: Api, kinds: Discovery, guard: Guard, reply: Reply) -> Result:
    """Raises Rejected, Different or NotSent if nothing was written, and otherwise Ambiguous."""
    approved = changes.of(guard.effect)
    if guard.effect["address"] != api.address:
        raise _different("The target is no longer the cluster on which it was tried.")
    try:
        tried = await _tried_again(api, kinds, approved, exact=guard.exact)
    except Ambiguous as error:
        raise NotSent(str(error)) from None
    # What a person approved is what the cluster is held to.
    found = approved if guard.exact else [each.change for each in tried]
    effect = guard.effect if guard.exact else await rehearsing.effect_of(api, found)
    return await _Run(api, kinds, guard, reply, effect, found).write_all(tried)


async def _tried_again(
    api: Api, kinds: Discovery, approved: list[Change], *, exact: bool
) -> list[Tried]:
    # An undo overwrites a whole object, so it is held to what it found even if nobody saw that.
    def is_strict(change: Change) -> bool:
        return exact or change.intent.verb == Verb.REPLACE

    def check(change: Change, now: Json | None) -> None:
        if is_strict(change) or (now is None) != (change.before is None):
            _require_as_before(change, now)

    wanted = [(change.intent, partial(check, change)) for change in approved]
    tried = await rehearsing.each_of(api, kinds, wanted, twice=not exact)
    for was, now in zip(approved, (each.change for each in tried), strict=True):
        terms = [(c.action, c.operates, c.destroys, c.rehearsed) for c in (was, now)]
        if terms[0] != terms[1] or (is_strict(was) and not objects.fits(was.after, now.after)):
            raise _different(f"The cluster would now make something else of {was.ref.title}.")
        if was.holds and now.holds and not _holds_the_same(was.holds, now.holds):
            raise _different(f"{was.ref.title} no longer holds what was shown.")
    return tried


def _holds_the_same(shown: Json, now: Json) -> bool:
    """Owned objects come and go, but not those of a kind whose grants nobody has checked."""
    alike = all(shown[part] == now[part] for part in ("named", "unlisted"))
    return alike and now["owned"].keys() <= shown["owned"].keys() | shown["named"].keys()


def _require_as_before(change: Change, now: Json | None) -> None:
    if undoing.is_as_before(change, now):
        return
    if now is None or change.before is None:
        how = "deleted" if now is None else "created"
    else:
        how = "changed" if live.uid(now) == change.uid else "deleted and made anew"
    raise _different(f"{change.ref.title} was {how} after it was tried.")


def _different(message: str) -> Different:
    return Different(message, None, aftermath="Nothing was written.")


class _Run:
    def __init__(
        self,
        api: Api,
        kinds: Discovery,
        guard: Guard,
        reply: Reply,
        effect: Json,
        found: list[Change],
    ) -> None:
        self.api, self.kinds, self.guard, self.reply, self.effect = api, kinds, guard, reply, effect
        self.found = [
            each if each.action == Action.UNCHANGED else replace(each, outcome=Outcome.NOT_WRITTEN)
            for each in found
        ]

    @property
    def written(self) -> int:
        return sum(change.outcome == Outcome.WRITTEN for change in self.found)

    async def write_all(self, tried: list[Tried]) -> Result:
        why = ""
        for number, each in enumerate(tried):
            if self.found[number].action == Action.UNCHANGED:
                continue
            try:
                await self._write(number, each)
            except Ambiguous as error:
                if self.written:
                    partly = f"Part of the call has run: it had written {self.written} by then."
                    raise Ambiguous(f"{error} {partly}") from None
                raise
            except (Rejected, Different, NotSent) as error:
                if not self.written:
                    raise
                self._set(number, outcome=Outcome.NOT_WRITTEN)
                why = error.plain if isinstance(error, Rejected) else str(error)
                break
        prepared = self._prepared(None, why)
        await self.guard.record(prepared)
        return prepared.reply

    async def _write(self, number: int, tried: Tried) -> None:
        intent = tried.change.intent
        if not tried.change.rehearsed:
            tried = await self._try_at_last(number, tried.change)
        for _ in range(trying.TRIES):
            self._set(number, outcome=Outcome.UNANSWERED, stamps=writes.stamps(tried.now))
            await self.guard.record(self._prepared(replace(tried, change=self.found[number])))
            answer = await writes.send(self.api, intent, tried.now, dry=False)
            if answer.ok:
                return self._note_written(number, answer)
            if not 400 <= answer.status < 500 or answer.status == 408:
                raise Ambiguous(
                    f"The cluster answered HTTP {answer.status} for {intent.ref.title}."
                )
            if not writes.was_overtaken(answer, intent):
                raise errors.refusal(answer, intent.ref)
            try:
                now = await live.read(self.api, intent.ref)
            except Ambiguous as error:
                raise NotSent(str(error)) from None
            _require_as_before(tried.change, now)
            tried = replace(tried, now=now)
        raise Busy(f"{intent.ref.title} changes too often to be written.")

    async def _try_at_last(self, number: int, change: Change) -> Tried:
        """Its namespace exists now."""
        check = partial(_require_as_before, change)
        try:
            tried = await trying.one(self.api, self.kinds, change.intent, check, twice=True)
        except TargetError as error:
            raise NotSent(str(error)) from None
        self._set(number, after=tried.change.after)
        return tried

    def _note_written(self, number: int, answer: Answer) -> None:
        change = self.found[number]
        whole = live.object_in(answer, change.ref) if change.after else None
        kept = whole if change.intent.verb != Verb.SCALE else None
        uid = change.uid or live.uid(whole)
        self._set(number, outcome=Outcome.WRITTEN, uid=uid, left=kept and objects.essence(kept))

    def _set(self, number: int, **values: object) -> None:
        self.found[number] = replace(self.found[number], **values)  # type: ignore[arg-type]

    def _prepared(self, sending: Tried | None, why: str = "") -> Prepared:
        acting = [change for change in self.found if change.action != Action.UNCHANGED]
        told: Json = {
            "objects": {
                c.ref.resource: str(c.action if c.outcome in (None, Outcome.WRITTEN) else c.outcome)
                for c in self.found
            }
        }
        shortfall = _NOT_AS_SHOWN
        incomplete = any(change.outcome == Outcome.NOT_WRITTEN for change in acting)
        if incomplete or (sending and self.written):
            more = ", and one more was sent without an answer" if sending else ""
            shortfall = (
                f"It stopped part way: {self.written} of {len(acting)} objects were written{more}. "
                f"Nothing was taken back. {why}"
            ).strip()
        if incomplete:
            told["stopped"] = shortfall
        return Prepared(
            effect={**self.effect, "changes": [change.stored() for change in self.found]},
            outline=changes.outline(self.found),
            reply=self.reply(told),
            expected=changes.outline(acting),
            unprovable="" if acting else _NOTHING_TO_READ,
            receipt=readback.receipt(self.api, sending, self.written),
            if_not_found=self.api.mask.message(shortfall),
            incomplete=incomplete,
        )

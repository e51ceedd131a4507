"""At the gate: the connected account under which a call would run."""

from gateway.operations.call.incoming import Call
from gateway.operations.checks import accounts
from gateway.operations.process import database
from gateway.policy.refusals import Code, Refusal


async def find(call: Call) -> None:
    """It refuses nothing yet: a repeat must get its outcome, whether or not it could run now."""
    endpoint = call.book.targets[call.tool.target].endpoint
    if endpoint.oauth:
        row = await database.run(accounts.serving, endpoint, call.caller.user_id)
        call.account = accounts.described(row) if row else None


async def require(call: Call) -> None:
    if call.book.targets[call.tool.target].endpoint.oauth:
        await database.run(_require, call)


def _require(call: Call) -> None:
    endpoint = call.book.targets[call.tool.target].endpoint
    row = accounts.serving(endpoint, call.caller.user_id)
    # Its arguments hold another account's state, and name things that may differ in this one.
    if call.undo_of and accounts.of(call.undo_of).get("id") != (row.account if row else ""):
        reason = "It ran under another account than yours, and only that account can undo it."
        raise Refusal(Code.FORBIDDEN, reason)
    if row is None or call.account is None:
        raise Refusal(Code.NOT_CONNECTED, accounts.not_connected(endpoint))
    if row.lost_at:
        raise Refusal(Code.NOT_CONNECTED, accounts.lost(endpoint))

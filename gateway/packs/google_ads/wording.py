"""A mutate in the approver's words."""

from approvals.types import Json

from .changes import Change
from .effects import Plan, action
from .money import Amount


def ads_summary(tool: str, arguments: Json, before: Json | None) -> str:
    where = f"in Google Ads account {arguments['customer_id']}"
    if not before:
        return f"Change campaigns or budgets {where}"
    plan = Plan(tool, arguments, before)
    phrases = [_phrase(plan, change) for change in plan.changes]
    if len(phrases) > 3:
        phrases[2:] = [f"make {len(phrases) - 2} more changes"]
    text = " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))
    if arguments["body"].get("validateOnly"):
        text = f"only validate: {text}"
    return f"{text[0].upper()}{text[1:]} {where}"


def ads_consequence(tool: str, arguments: Json, before: Json | None) -> str:
    if not before:
        return "The account could not be read."
    plan = Plan(tool, arguments, before)
    sentences = [
        f"The account has no {change.subject}, so Google should refuse this."
        for change in plan.changes
        if change.verb != "create" and plan.was(change, "status") == "REMOVED"
    ]
    for budget in plan.spending:
        if (amount := plan.amount(budget)) is None:
            continue
        name = before.get(f"budget {budget}: name")
        source = f'the budget "{name}"' if name else "a new budget"
        sentences.append(f"Ads can spend {amount} from {source}.")
        if most := amount.most_in_a_day:
            sentences.append(
                f"That is an average: a single day can cost twice as much, {most.sum}."
            )
        if users := plan.users(budget):
            sentences.append(f"Campaigns on that budget: {', '.join(users)}.")
    if any(action(change) == "remove" for change in plan.changes):
        sentences.append("What is removed cannot be restored.")
    if any(change.verb == "other" for change in plan.changes):
        sentences.append("It holds operations whose effect is unknown.")
    if plan.spending and not sentences:
        sentences.append("A campaign is enabled whose budget could not be found.")
    return " ".join(sentences) or "This lets no more money be spent than before."


def _phrase(plan: Plan, change: Change) -> str:
    if change.verb == "other":
        return f"run a {change.kind}"
    name = change.fields.get("name") if change.verb == "create" else plan.was(change, "name")
    thing = f'{change.kind} "{name or change.id}"'
    amount = Amount.of(change.fields, plan.before["currency"])
    if change.verb == "create" and change.kind == "campaign":
        return f"create the {change.fields['status'].lower()} {thing}"
    if change.verb == "create":
        return f"create the {thing} of {amount}" if amount else f"create the {thing}"
    if amount:
        return f"change the {thing} from {plan.was(change, 'amount')} to {amount}"
    return f"{action(change)} the {thing}"

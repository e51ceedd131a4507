"""Steps on the test bank."""


def step(tool, id=None, **arguments):
    named = {"id": id} if id else {}
    return {**named, "tool": f"bank_{tool}", "arguments": {"account": "acme-1", **arguments}}


def limit(value=5, **more):
    return step("set_limit", limit=value, **more)


def pay(cents=100, **more):
    return step("send_payment", **{"to": "roofer", "cents": cents, **more})


def note(text="Paid", **more):
    return step("create_note", text=text, **more)


def close(**more):
    return step("close_account", **more)


def result_of(step_id, pointer):
    return {"$from": step_id, "pointer": pointer}


def statuses(envelope):
    return [each["status"] for each in envelope["steps"]]


def inverses(envelope):
    return [each.get("inverse", {}).get("status") for each in envelope["steps"]]

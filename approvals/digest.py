"""The digest that a decision names. Whatever it covers cannot change under an approval."""

import json

from audit.commitments import Terms

from .models import Operation


def terms(operation: Operation) -> Terms:
    payload = operation.payload
    return Terms(
        salt=payload.request["salt"],
        facts={
            "operation": operation.id,
            "revision": operation.revision,
            "workspace": operation.workspace,
            "operator": operation.operator_id,
            "agent": operation.agent,
            "target": operation.target,
            "tool": operation.tool,
            "class": operation.klass,
            "definition_hash": operation.definition_hash,
            "contract_hash": operation.contract_hash,
            # Only where there is one, so that no digest of a release moves.
            **({"account": account["id"]} if (account := payload.request.get("account")) else {}),
        },
        arguments=json.loads(payload.request["arguments"]),
        # A state first read at execution was shown to nobody.
        before=payload.before if operation.preview in ("read", "effect") else None,
    )


def compute(operation: Operation) -> str:
    return terms(operation).digest()

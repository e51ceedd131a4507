"""What `config check` says of reminders that nobody gets, and of channels that get nothing."""

import json

import pytest

from gateway.identity.models import Workspace
from tests.audit.helpers import run

pytestmark = pytest.mark.django_db

MAIL = {"kind": "email", "host": "smtp.example.com", "from": "approvals@example.com"}
ROOM = {"kind": "slack", "url": {"secret": "slack-url"}}
UNHEARD, IDLE = "rules[0].remind: no channel", "notifications.out: no rule names it"


@pytest.mark.parametrize(
    ("channel", "rule", "expected"),
    [
        (None, {"remind": "1h"}, [UNHEARD]),
        (None, {}, []),
        (MAIL, {"remind": "1h"}, []),
        ({**MAIL, "events": ["request"]}, {"remind": "1h"}, [UNHEARD]),
        ({**MAIL, "operations": "routed"}, {}, [IDLE]),
        (ROOM, {"remind": "1h"}, [UNHEARD, IDLE]),
        (ROOM, {"remind": "1h", "notify": ["out"]}, []),
        ({**ROOM, "operations": "all"}, {"remind": "1h"}, []),
        ({**ROOM, "events": ["suspended"]}, {}, []),
    ],
)
def test_config_check_warns_of_what_would_never_be_sent(tmp_path, channel, rule, expected):
    Workspace.objects.create(name="default")
    config = {
        "version": 1,
        "rules": [{"name": "all", "when": "true", "then": "approve", **rule}],
        "notifications": {"out": channel} if channel else {},
    }
    (file := tmp_path / "counterseal.yaml").write_text(json.dumps(config))

    result = run("config", "check", file)

    assert result.exit_code == 0
    assert [words for words in (UNHEARD, IDLE) if words in result.stderr] == expected

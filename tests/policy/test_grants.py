import pytest

from gateway.config.policy import Grant
from gateway.identity.callers import Caller
from gateway.policy import grants

CALLER = Caller("default", 0, "usr_1", "operator", frozenset({"operator"}), ("staff",), "assistant")


def grant(**changes):
    base = {"to": "group:staff", "target": "t", "classes": ["read", "write"], "resources": ["/d/*"]}
    return Grant(**{**base, **changes})


@pytest.mark.parametrize(
    ("klass", "resources", "covered"),
    [
        ("write", ["/d/a/b"], True),
        ("read", ["/d"], True),
        ("write", ["/d"], False),
        ("read", ["/D/a"], False),
        ("read", ["/d2/a"], False),
        ("read", ["/d/a", "/e/a"], False),
        ("operate", ["/d/a"], False),
        ("read", grants.UNKNOWN, False),
        ("read", grants.NOTHING, True),
        ("operate", grants.NOTHING, False),
    ],
)
def test_what_a_grant_covers(klass, resources, covered):
    assert grants.cover([grant()], klass, resources) is covered


def test_classes_and_resources_of_different_grants_do_not_mix():
    held = [grant(classes=["read"], resources=["*"]), grant(classes=["write"])]

    assert grants.cover(held, "read", grants.UNKNOWN)
    assert not grants.cover(held, "write", ["/e/a"])


@pytest.mark.parametrize(
    ("changes", "applies"),
    [
        ({"to": "user:operator", "tools": ["tool"], "agents": ["assistant"]}, True),
        ({"to": "user:staff"}, False),
        ({"to": "group:operator"}, False),
        ({"target": "other"}, False),
        ({"tools": []}, False),
        ({"agents": ["other"]}, False),
    ],
)
def test_whom_a_grant_applies_to(changes, applies):
    assert bool(grants.held([grant(**changes)], CALLER, "t", "tool")) is applies


@pytest.mark.parametrize(
    ("glob", "resource", "covered"),
    [
        ("*", "*/pods/*", True),
        ("shop/*", "shop/pods/web", True),
        ("shop/*", "shop/*", True),
        ("shop/deploy*", "shop/deployments/web", True),
        ("*/pods/*", "shop/pods/web", True),
        ("*/pods/*", "*/pods/*", True),
        ("*-dev/*", "shop-dev/secrets/*", True),
        ("*/pods/*", "shop/secrets/pods", False),
        ("*-dev/*", "prod/secrets/db-dev", False),
        ("*dev*/*", "prod/devices/one", False),
        ("*/pods*", "shop/secrets/pods-key", False),
        ("*/web", "shop/secrets/web", False),
        ("shop/pods", "shop/pods/web", False),
        ("[!k]*/*", "*/secrets/*", False),
        ("shop/pods/?", "shop/pods/*", False),
    ],
)
def test_by_part_only_a_final_star_crosses_a_slash(glob, resource, covered):
    assert grants.cover([grant(resources=[glob])], "read", [resource], by_part=True) is covered

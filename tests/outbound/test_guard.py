"""The guard as a pure function: nothing here opens a socket."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.outbound.errors import Refused
from gateway.outbound.guard import objection, permitted

REFUSED = {
    "unspecified": "0.0.0.0 0.1.2.3 ::",
    "loopback": "127.0.0.1 127.255.255.254 ::1",
    "private": "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 fd00::1",
    "link-local": "169.254.0.1 fe80::1 fe80::1%eth0",
    "multicast": "224.0.0.1 ff02::1",
    "embedded": "::ffff:10.0.0.1 ::ffff:8.8.8.8 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1 "
    "2600::5efe:a00:1",
    "reserved": "192.0.2.1 198.18.0.1 240.0.0.1 255.255.255.255 2001:db8::1 fec0::1 100::1",
}


@pytest.mark.parametrize(
    ("address", "reason"), [(a, reason) for reason, many in REFUSED.items() for a in many.split()]
)
def test_an_address_that_is_not_public_is_refused_with_its_reason(address, reason):
    assert reason in objection(ip_address(address))


@pytest.mark.parametrize("address", ["8.8.8.8", "172.32.0.1", "100.128.0.1", "2606:4700::1111"])
def test_a_public_address_passes(address):
    assert objection(ip_address(address)) is None


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.ip_addresses())
def test_the_guard_is_at_least_as_strict_as_python(address):
    assert objection(address) or (address.is_global and not address.is_multicast)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 2**32 - 1))
def test_allowing_an_ipv4_address_does_not_allow_its_ipv6_disguises(number):
    allow = [ip_network(IPv4Address(number))]
    assert objection(IPv4Address(number), allow) is None
    for disguise in (0xFFFF << 32 | number, 0x64FF9B << 96 | number, 0x2002 << 112 | number << 80):
        assert objection(IPv6Address(disguise), allow)


def test_only_the_addresses_that_pass_are_kept():
    found = ["::1", "10.0.0.9", "10.0.1.9", "8.8.8.8"]
    assert permitted("mixed.test", found, [ip_network("10.0.0.0/24")]) == ["10.0.0.9", "8.8.8.8"]


def test_a_refusal_names_the_address_and_the_setting_that_allows_it():
    with pytest.raises(Refused) as refusal:
        permitted("git.internal", ["10.1.2.3"], [])
    assert str(refusal.value) == (
        "git.internal resolves to 10.1.2.3, which is a private address. "
        "To permit it, add 10.1.2.3/32 to network.allow."
    )

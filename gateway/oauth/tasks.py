"""Scheduled work."""

from gateway.operations.process.periodic import every

from . import account_events, housekeeping


@every(60)
def report_failed_sign_ins() -> None:
    account_events.report_failed()


@every(900)
def remove_expired_credentials() -> None:
    housekeeping.remove_expired()

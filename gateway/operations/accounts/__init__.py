"""Accounts that people connect at targets: making, renewing and ending their grants."""

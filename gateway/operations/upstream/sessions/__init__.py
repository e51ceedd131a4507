"""Stateful targets: one process holds each session, and the others hand it their calls."""

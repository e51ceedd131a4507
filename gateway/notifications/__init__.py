"""Telling people and other systems. Delivery never decides."""

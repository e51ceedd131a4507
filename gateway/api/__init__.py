"""The REST API. It translates; the gate decides."""

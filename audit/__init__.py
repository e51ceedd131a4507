"""The append-only record: events, their chain, checkpoints, export and verification."""

"""A PostgreSQL database as a target. docs/postgresql.md says how it works."""

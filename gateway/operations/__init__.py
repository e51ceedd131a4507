"""The gate, and the life of an operation behind it."""

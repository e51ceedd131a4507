"""What callers are told about operations."""

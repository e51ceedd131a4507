"""What people do to an operation."""

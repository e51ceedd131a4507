"""A call, incoming or stored."""

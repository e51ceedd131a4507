"""Which targets and tools exist: configuration versions, pins and contracts."""

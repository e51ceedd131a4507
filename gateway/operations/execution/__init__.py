"""What a worker does with an operation: preview, send, verify, settle. And the sweep."""

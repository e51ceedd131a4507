"""A maintenance desk to try the gateway on."""

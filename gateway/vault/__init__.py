"""Keys and encrypted secrets."""

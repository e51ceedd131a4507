"""The address guard and the one HTTP client."""

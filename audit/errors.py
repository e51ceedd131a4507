class Invalid(Exception):
    """Evidence that does not hold, or cannot be read. The message is for a person."""

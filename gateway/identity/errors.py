class Mistake(Exception):
    """A person asked for something that cannot be done. The message says why, in their terms."""

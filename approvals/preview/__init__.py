"""How a change is laid out for a person. Pure: no database, no HTML."""

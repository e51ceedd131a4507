"""Who may do or see what."""

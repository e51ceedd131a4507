"""The installable site, and the devices on which a person takes push."""

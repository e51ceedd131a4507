"""The gateway against a proxy that checks nothing. Run it with `make bench`."""

"""The gateway against a proxy that checks nothing, and the release. Run it with `make bench`."""

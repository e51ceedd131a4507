"""A Kubernetes cluster as a target: the server's dry run is the preview."""

"""What the Gitea and GitHub packs share: files and merges, as they are and as a plan leaves them.

Each pack gives a `Host`, which reads a repository, and says which `steps` its write tools are.
"""

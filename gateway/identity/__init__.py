"""Who is asking: workspaces, people, agents and tokens."""

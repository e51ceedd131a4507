"""The OAuth client toward a target's provider. It blocks, and stores nothing."""

"""Web Push: people's devices, what they are told, and how it is sent."""

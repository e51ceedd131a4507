"""The pages. They translate; the gate decides."""

"""Every kind of target behind one small interface."""

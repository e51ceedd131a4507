"""Importer 2: whatever a schema that it publishes accepts can be sent.

It builds on the modules of importer 1 one level up, whose output is pinned and must not change.
What a document allows and we cannot send is listed in a binding's `limits`, for the review.
"""

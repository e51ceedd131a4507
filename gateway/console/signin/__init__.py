"""Signing in: django-allauth's pages, single sign-on, invitations and recovery."""

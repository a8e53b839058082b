"""Carries notices to a user's channels, from a process of its own."""

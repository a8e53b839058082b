"""Checks evidence that has left the journal: the commits of a clone, and audit files. It trusts none of it."""

"""Proving tests red, holding writers to their seal, and vetting the regulator."""

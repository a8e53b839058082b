"""The model providers, as the proxy sees them: what may be asked of each, and what its answers cost."""

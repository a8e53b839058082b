"""The actions of the flows that work through a monorepo, one component at a time."""

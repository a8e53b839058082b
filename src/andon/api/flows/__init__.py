"""A team's own flows: loading, listing, rehearsing and running them, and where a run stands in one."""

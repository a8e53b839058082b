"""The front for a user's own assistant: a Model Context Protocol server over `andon.api`."""

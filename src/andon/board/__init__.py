"""The board: a web front on loopback, thin over andon.api."""

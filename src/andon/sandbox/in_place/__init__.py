"""The backends that cannot move paths: the sandbox runtime of macOS, and none at all."""

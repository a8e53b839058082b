"""The Linux backend, which can show a folder at another path."""

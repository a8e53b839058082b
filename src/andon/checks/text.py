"""Terminal output as plain lines."""

import re

# Patterns in this package run over megabytes that an agent's code printed. None may backtrack across a line more
# than a fixed number of times, hence the possessive `*+` and the bounded repeats.
# A sequence that was left unfinished must not take the rest of its line with it.
_ESCAPES = r"\x1b(?:\[[0-?]*+[ !]?[@-~]?|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[()][0-9A-Z]|[0-~])?"

ALARM = r"(?i)error|\bfail|\bpanic|\bfatal|traceback|exception|\bkilled\b|\baborted\b|segmentation|not ok|[✖✗✕×]"
"""A word that makes a line look like trouble."""
LEFT_OUT = r"\n\[andon: \d++ bytes left out\]\n"
"""Stands for the middle of a log that grew too long."""


def plain(output: str) -> str:
    if "\x1b" in output:
        output = re.sub(_ESCAPES, "", output)
    return output.replace("\r\n", "\n").replace("\r", "\n")

"""Imports what every command needs, in the quickest way."""

import importlib
import sys


def import_the_events() -> None:
    """Deep in a chain of imports, Python would map and unmap its stack at each call.

    msgspec needs no typing_extensions, yet imports it if it is installed, which costs a tenth of `status`.
    """
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        importlib.import_module("andon.core.events")
        del sys.modules["typing_extensions"]

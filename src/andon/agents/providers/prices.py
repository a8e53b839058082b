"""List prices, for the running estimate that budgets use until a call gives its own count."""

import math
import re
from typing import NamedTuple

from andon.core.units import Usage


class Counts(NamedTuple):
    """The tokens of one answer. None is in two of these."""

    fresh: int = 0
    output: int = 0
    reads: int = 0
    short_writes: int = 0
    long_writes: int = 0


class Price(NamedTuple):
    """Dollars per million tokens."""

    input: float
    output: float
    cache_read: float
    long_from: float = math.inf
    long_rates: tuple[float, float] = (2, 1.5)
    """What the prices of input and output are multiplied by in a request of over `long_from` tokens."""

    def of(self, counts: Counts) -> float:
        written = counts.fresh + 1.25 * counts.short_writes + 2 * counts.long_writes
        inputs, output = written * self.input + counts.reads * self.cache_read, counts.output * self.output
        for_input, for_output = self.long_rates if sum(counts) - counts.output > self.long_from else (1, 1)
        return (for_input * inputs + for_output * output) / 1e6


_PRICES = {
    r"haiku-4": Price(1, 5, 0.1),
    r"haiku-5-[5-9]\b": Price(0.1, 0.5, 0.01, 100_000, (5, 5)),
    r"sonnet-4": Price(3, 15, 0.3),
    r"sonnet-5-[5-9]\b": Price(2, 10, 0.1),
    r"sonnet-5": Price(2, 10, 0.2),
    r"opus-5-[5-9]\b": Price(4, 20, 0.2),
    r"opus-(4-[5-9]|5)": Price(5, 25, 0.5),
    r"fable-5-[2-9]\b": Price(8, 40, 0.2),
    r"fable-5-1": Price(10, 50, 0.25),
    r"fable-5": Price(10, 50, 1),
    r"gpt-5\.1(-\d|$)": Price(1.25, 10, 0.125),
    r"gpt-5\.(2(-\d|$)|3-codex$)": Price(1.75, 14, 0.175),
    r"gpt-5\.4-nano": Price(0.2, 1.25, 0.02),
    r"gpt-5\.4-mini": Price(0.75, 4.5, 0.075),
    r"gpt-5\.4(-\d|$)": Price(2.5, 15, 0.25, 272_000),
    r"gpt-5\.5(-\d|$)": Price(5, 30, 0.5, 272_000),
    r"gpt-5\.6-luna": Price(0.2, 1.2, 0.02, 272_000),
    r"gpt-5\.6-terra": Price(2, 12, 0.2, 272_000),
    r"gpt-5\.6-sol": Price(4, 20, 0.4, 272_000),
    r"gpt-6-luna": Price(0.1, 0.5, 0.01, 272_000),
    r"gpt-6\.1-terra": Price(1, 5, 0.05, 272_000),
    r"gpt-6-sol": Price(2, 10, 0.2, 272_000),
    r"gpt-6\.[12]-sol": Price(2, 10, 0.1, 272_000),
    r"gpt-6-astra": Price(10, 50, 1, 272_000),
    r"gpt-6\.[23]-astra": Price(8, 40, 0.4, 272_000),
    r"gemini-2\.5-flash-lite": Price(0.1, 0.4, 0.01),
    r"gemini-3\.1-flash-lite": Price(0.25, 1.5, 0.025),
    r"gemini-(2\.5-flash|3\.5-flash-lite)": Price(0.3, 2.5, 0.03),
    r"gemini-3-flash": Price(0.5, 3, 0.05),
    r"gemini-3\.5-flash": Price(1.5, 9, 0.15),
    r"gemini-(2\.5-pro|3\.[678]-flash)": Price(1.5, 7.5, 0.15),
    r"gemini-3\.1-pro": Price(2, 12, 0.2, 200_000),
    r"gemini-4-hydrogen": Price(1.5, 7.5, 0.075),
    r"gemini-4-neon": Price(3, 15, 0.15),
    r"gemini-4-(argon|carbon)": Price(4, 20, 0.2),
}
"""The first match counts. These are the figures of pi 1.11.0's catalogue."""


def priced(model: str, counts: Counts, rate: float | None = 1) -> Usage:
    price = next((found for family, found in _PRICES.items() if re.search(family, model)), None)
    return Usage(sum(counts) - counts.reads, counts.reads, rate * price.of(counts) if price and rate else None)

"""Reads options' values. Each raises ValueError with what it expected."""

import re
import time
from datetime import datetime, timedelta
from typing import NamedTuple

from andon.core.units import Budget, seconds


class TopUp(NamedTuple):
    ticket: str | None
    amount: Budget
    is_relative: bool


def whole(text: str) -> int:
    if not text.isdecimal():
        raise ValueError(f"'{text}' is not a whole number")
    return int(text)


def names(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def server(text: str) -> str:
    from andon.core.user_settings import SERVER

    if not re.match(SERVER, text.strip()):
        raise ValueError(f"'{text}' is not a server as HOST:PORT, such as localhost:7233")
    return text.strip()


def positive(text: str) -> int:
    if not whole(text):
        raise ValueError("it must be 1 or more")
    return int(text)


def budget(text: str) -> Budget:
    amount = Budget.parse(text)
    if not (amount.tokens or amount.usd):
        raise ValueError("it must be above 0")
    return amount


def tokens(text: str) -> int:
    if not (amount := budget(text).tokens):
        raise ValueError(f"'{text}' is not a number of tokens such as 800k")
    return amount


def dollars(text: str) -> float:
    if not re.fullmatch(r"(?i)\$?\d+(\.\d+)?(usd)?", text):
        raise ValueError(f"'{text}' is not an amount of dollars such as 5 or 2.50")
    return budget(f"{text.lower().removeprefix('$').removesuffix('usd')}usd").usd or 0


def top_up(text: str) -> TopUp:
    ticket, is_for_ticket, amount = text.rpartition("=")
    if is_for_ticket and not (ticket and amount.startswith("+")):
        raise ValueError(f"'{text}' is not a raise such as T4=+300k")
    return TopUp(ticket or None, budget(amount.removeprefix("+")), amount.startswith("+"))


def pair(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not name or not value.strip():
        raise ValueError(f"'{text}' is not of the form ID=TEXT")
    return name, value


def param(text: str) -> tuple[str, int | bool | str]:
    name, is_pair, value = text.partition("=")
    if not name or not is_pair:
        raise ValueError(f"'{text}' is not of the form NAME=VALUE")
    is_number = re.fullmatch(r"0|-?[1-9]\d{0,14}", value)
    return name, int(value) if is_number else {"true": True, "false": False}.get(value, value)


def future(text: str) -> float:
    """A time of day is the next such local time."""
    if text.startswith("+"):
        return time.time() + seconds(text[1:])
    if clock := _time_of_day(text):
        now = datetime.now()
        then = now.replace(hour=clock[0], minute=clock[1], second=0, microsecond=0)
        return (then if then > now else then + timedelta(days=1)).timestamp()
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = None
    if not moment or not moment.tzinfo:
        raise ValueError(f"'{text}' is not a time such as 07:00, 7am, +2h or 2030-01-31T07:00+01:00")
    return moment.timestamp()


def _time_of_day(text: str) -> tuple[int, int] | None:
    if found := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", text):
        return int(found[1]), int(found[2])
    if found := re.fullmatch(r"(0?[1-9]|1[0-2])(?::([0-5]\d))? ?([ap])m", text.lower()):
        return int(found[1]) % 12 + 12 * (found[3] == "p"), int(found[2] or 0)
    return None

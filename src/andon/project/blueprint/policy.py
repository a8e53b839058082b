"""What the project and the command line say about how a blueprint runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, Struct

from andon.core.errors import UsageError
from andon.core.flow import Count
from andon.core.settings import TIERS, Dollars, Limits, Param
from andon.core.units import seconds
from andon.project.documents import Document, did_you_mean
from andon.project.files import as_saved
from andon.project.needs import Needs

PILOT = "_grimoire/standard/pilot.yaml"


class _Pilot(Struct):
    max_fanout_n: Annotated[int, Meta(ge=1, le=1000, description="a whole number from 1 to 1000")] | None = None
    max_parallel: Count | None = None
    max_cost_usd_per_node: Dollars | None = None


@dataclass(frozen=True)
class Policy:
    limits: Limits
    tiers: tuple[str, ...]
    timeout: str | None
    is_hosted: bool
    ignored: tuple[str, ...]
    """Keys of the pilot file."""


def read_policy(needs: Needs, params: Mapping[str, Param]) -> Policy:
    top, timeout = str(params.get("max_tier") or TIERS[-1]).lower(), str(params.get("timeout") or "") or None
    if top not in TIERS:
        raise UsageError(f"There is no tier '{top}'.", did_you_mean(top, TIERS))
    try:
        seconds(timeout or "0")
    except ValueError as error:
        raise UsageError(f"The timeout {error}.", "Give one.") from None
    pilot, ignored, own = _Pilot(), list[str](), needs.settings.limits
    if path := as_saved(needs.root / PILOT):
        document = Document.read(path, PILOT, tolerant=True)
        pilot, pairs = document.parse(_Pilot), document.pairs(document.root)
        ignored = [key.value for name, (key, _) in pairs.items() if name not in _Pilot.__struct_fields__]
    limits = Limits(
        own.most or pilot.max_fanout_n, own.at_once or pilot.max_parallel, own.max_usd or pilot.max_cost_usd_per_node
    )
    return Policy(limits, TIERS[: TIERS.index(top) + 1], timeout, bool(params.get("hosted")), tuple(ignored))

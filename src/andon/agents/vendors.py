"""For a CLI that speaks to any provider: which one a model's name, or else the user's logins, stand for."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar, NamedTuple

from andon.agents.logins import Credential, first_found, own_key
from andon.agents.plain_cli import PlainCli
from andon.agents.providers.anthropic import Anthropic
from andon.agents.providers.api import ModelApi
from andon.agents.providers.google import Google
from andon.agents.providers.openai import OpenAi
from andon.core.errors import UsageError
from andon.core.settings import TIERS


class Vendor(NamedTuple):
    name: str
    family: str
    api: type[ModelApi]
    variable: str
    models: tuple[str, str, str]

    @property
    def tiers(self) -> dict[str, str]:
        return dict(zip(TIERS, self.models, strict=True))


OPENAI = Vendor("openai", "gpt-", OpenAi, "OPENAI_API_KEY", ("gpt-6-luna", "gpt-6.2-sol", "gpt-6.3-astra"))
_CLAUDES = ("claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6")
_GEMINIS = ("gemini-3.5-flash-lite", "gemini-3.8-flash", "gemini-3.1-pro-preview")
VENDORS = (
    Vendor("anthropic", "claude-", Anthropic, "ANTHROPIC_API_KEY", _CLAUDES),
    OPENAI,
    Vendor("google", "gemini-", Google, "GEMINI_API_KEY", _GEMINIS),
)
OWN_SERVER = "andon"
_NAME_A_SERVER = "For any OpenAI-compatible server, give `url` and `model` in andon.yaml, and `key_variable` for a key."


class AnyVendorCli(PlainCli):
    how_to_log_in: ClassVar[str]

    @abstractmethod
    def stored_logins(self, vendor: Vendor) -> Iterator[Credential]: ...

    def tiers(self) -> Mapping[str, str]:
        if self._has_own_server:
            return {}
        vendor = next(filter(self._is_logged_in, VENDORS), VENDORS[0])
        return {tier: f"{vendor.name}/{model}" for tier, model in vendor.tiers.items()}

    def login(self, model: str) -> Credential:
        if self._has_own_server:
            if not self.settings.model and set(TIERS) - set(self.settings.models or ()):
                raise UsageError(f"andon knows no model of {self.settings.url}", "Add `model` to it in andon.yaml.")
            return own_key(self.settings, OpenAi)
        if not (vendor := _vendor_of(model)):
            known = ", ".join(f"{each.name}/…" for each in VENDORS)
            raise UsageError(f"andon does not know who serves '{model}'", f"Write one of {known}. {_NAME_A_SERVER}")
        is_free_to_choose = not self.settings.model and not self.settings.models
        variables = " or ".join(each.variable for each in (VENDORS if is_free_to_choose else [vendor]))
        remedy = f"{self.how_to_log_in}, or set {variables}. {_NAME_A_SERVER}"
        return first_found(self.settings, self._logins(vendor), self.title, remedy)

    def split(self, model: str) -> tuple[str, str]:
        """The provider, as both CLIs call it, and the model."""
        name = self.model_name(model)
        vendor = None if self._has_own_server else _vendor_of(name)
        return (vendor.name, name.removeprefix(f"{vendor.name}/")) if vendor else (OWN_SERVER, name)

    @property
    def _has_own_server(self) -> bool:
        return bool(self.settings.url and not self.settings.login)

    def _logins(self, vendor: Vendor) -> list[Credential]:
        return [*self.stored_logins(vendor), Credential(vendor.api, vendor.variable)]

    def _is_logged_in(self, vendor: Vendor) -> bool:
        return any(each.is_allowed(self.settings) and each.exists() for each in self._logins(vendor))


def _vendor_of(model: str) -> Vendor | None:
    return next((each for each in VENDORS if model.startswith((f"{each.name}/", each.family))), None)

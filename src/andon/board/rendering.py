"""Templates, in which every value is text."""

import base64
import hashlib
import time
from pathlib import Path
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from andon.core import units
from andon.core.flow import PASSING
from andon.core.text import escaped

_HERE = Path(__file__).parent


def _assets(pattern: str) -> Markup:
    return Markup("\n".join(path.read_text("utf-8") for path in sorted((_HERE / "assets").glob(pattern))))


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


# Both are part of each page, so that no address at all answers without the secret.
_STYLE, _SCRIPT = _assets("*.css"), _assets("*.js")
POLICY = (
    f"default-src 'none'; script-src {_digest(_SCRIPT)}; style-src {_digest(_STYLE)}; img-src data: blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def _spelt_out(value: object) -> object:
    """Markup is dealt with by autoescape. This is for what would hide text, or turn it around."""
    return escaped(value.replace("\r\n", "\n")) if type(value) is str else value


def _ago(moment: float) -> str:
    minutes = int(time.time() - moment) // 60
    if minutes < 60:
        return f"{minutes} min ago" if minutes > 0 else "just now"
    return f"{minutes // 60} h ago" if minutes < 48 * 60 else f"{minutes // 1440} days ago"


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_spelt_out,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {"style": _STYLE, "script": _SCRIPT, "now": time.time, "passing": PASSING}
_templates.filters |= {
    "ago": _ago,
    "clock": lambda moment, form="%H:%M": time.strftime(form, time.localtime(moment)),
    "counted": units.count,
    "folder": lambda path: Path(path).name,
    "seconds": units.format_seconds,
    "segment": lambda text: quote(text, safe=""),
    "tokens": units.format_tokens,
}


def prepare() -> None:
    """Compiles the templates now, so that no first page waits for it."""
    for name in _templates.list_templates():
        _templates.get_template(name)


def render(template: str, **values: object) -> str:
    return _templates.get_template(template).render(values)

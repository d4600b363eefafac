"""Templates, and the headers that every page carries."""

import base64
import shlex
from hashlib import sha256
from http import HTTPStatus
from pathlib import Path
from typing import Any, get_args
from urllib.parse import quote, urlencode

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from trialbook.analysis.report.rulings import subject
from trialbook.record.decisions import Verdict
from trialbook.schema.claim_wording import outcome, title
from trialbook.schema.overview import Sort, Stage
from trialbook.schema.reports import as_posted
from trialbook.schema.wording import plural
from trialbook.server.web import formats

STATIC = Path(__file__).with_name("static")
_STYLES = (STATIC / "pages.css").read_text(encoding="utf-8")
_DIGEST = base64.b64encode(sha256(_STYLES.encode()).digest()).decode()
_NOTHING = "default-src 'none'; base-uri 'none'"
PAGE_POLICY = f"{_NOTHING}; style-src 'self'; img-src 'self' data:; form-action 'self'; frame-ancestors 'none'"
FILE_POLICY = f"{_NOTHING}; style-src 'sha256-{_DIGEST}'; img-src data:; form-action 'none'"


def path(*parts: object, **query: object) -> str:
    """A local address. Parts of the query that have no value are left out."""
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return "".join(f"/{quote(str(part), safe='')}" for part in parts) + (f"?{given}" if given else "")


_templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_FORMATS = (formats.label, formats.figure, formats.probability, formats.moment, formats.value, formats.digits)
_WORDING = (formats.lead, formats.first_candidate, plural, outcome)
_templates.filters |= {function.__name__: function for function in (*_FORMATS, *_WORDING)}
_templates.filters |= {"claim_title": title, "ruled_on": subject, "commas": "{:,}".format}
_templates.globals |= {"stages": get_args(Stage), "verdicts": get_args(Verdict), "sorts": get_args(Sort)}
_templates.filters |= {"shell": shlex.quote, "python": repr}
_templates.globals |= {
    "as_posted": as_posted,
    "path": path,
    "styles": Markup(_STYLES),
    "styles_digest": _DIGEST,
    "file_policy": FILE_POLICY,
}


def render(template: str, status: int = 200, policy: str = PAGE_POLICY, **context: Any) -> HTMLResponse:
    text = _templates.get_template(f"{template}.html").render(
        {"visit": None, "standalone": False, "project": None} | context
    )
    headers = {"Content-Security-Policy": policy, "Cache-Control": "no-store", "Referrer-Policy": "same-origin"}
    return HTMLResponse(text, status, headers)


def error_page(status: int, message: str, **context: Any) -> HTMLResponse:
    return render("error", status, title=HTTPStatus(status).phrase.capitalize(), message=message, **context)

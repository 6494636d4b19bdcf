"""The status page: one file with no outside assets. It holds no data, and asks the API for it with the token."""

import base64
import hashlib
from functools import cache
from pathlib import Path

from aiohttp import web

_FOLDER = Path(__file__).parent / "static"


@cache
def _document() -> tuple[str, str]:
    page, style, script = ((_FOLDER / f"status.{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js"))
    style_hash, script_hash = (base64.b64encode(hashlib.sha256(t.encode()).digest()).decode() for t in (style, script))
    policy = (
        f"default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; connect-src 'self'; "
        "frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
    )
    return page.replace("<style>", f"<style>{style}").replace("<script>", f"<script>{script}"), policy


def page(authorised: bool) -> web.Response:
    """A browser cannot send the token with a link, so the 401 is the page too, and asks for it."""
    text, policy = _document()
    headers = {"Content-Security-Policy": policy, "Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
    headers |= {} if authorised else {"WWW-Authenticate": "Bearer"}
    return web.Response(status=200 if authorised else 401, text=text, content_type="text/html", headers=headers)

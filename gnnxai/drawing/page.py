"""Puts a result's numbers and texts into one HTML file, whose script draws them."""

import base64
import hashlib
import html
import json
from collections.abc import Mapping
from importlib.resources import files
from typing import Any


def _part(name: str) -> str:
    return files("gnnxai.drawing").joinpath("web", name).read_text(encoding="utf-8")


def filled(content: Mapping[str, Any]) -> str:
    """No text in `content` is ever read as markup, and the page may load nothing."""
    script = _part("sketch.js") + _part("page.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    text = json.dumps(content, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    data = text.replace("<", "\\u003c").encode(errors="replace").decode()
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f"<title>{html.escape(content['title'])}</title>\n"
        f"<style>{_part('page.css')}</style>\n{_part('page.html')}"
        f'<script id="content" type="application/json">{data}</script>\n'
        f"<script>{script}</script>\n</html>\n"
    )

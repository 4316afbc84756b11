"""The page, or the JSON, that a visitor gets in place of what they asked for."""

import json
from html import escape

from orchestrator.base.errors import Code, Finding, TentError, http_status
from orchestrator.door.messages import Request, Response
from orchestrator.door.paths import is_call

_STYLE = """
:root {
  color-scheme: light dark;
  --page: #faf9f7; --card: #fff; --line: #e2dfd9; --text: #1f1e1c; --soft: #67635c;
  --error: #b9301f; --warning: #8f5d00; --note: #2a62b0;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #171716; --card: #21201f; --line: #383633; --text: #edebe7; --soft: #a6a29a;
    --error: #ff8c7c; --warning: #e8b750; --note: #86b4f5;
  }
}
body {
  margin: 0; background: var(--page); color: var(--text); font: 16px/1.5 system-ui, sans-serif;
}
main { max-width: 46rem; margin: 0 auto; padding: 12vh 1.5rem 3rem; overflow-wrap: anywhere }
h1 { margin: .4rem 0 .6rem; font-size: 1.5rem; font-weight: 600; line-height: 1.3 }
p, pre { margin: 0 }
pre, .label { font: .85rem/1.55 ui-monospace, SFMono-Regular, Menlo, Consolas, monospace }
pre { margin-top: .4rem; white-space: pre-wrap }
main > pre { margin-bottom: .8rem }
ul { margin: 2rem 0 0; padding: 0; list-style: none }
li {
  margin-top: .75rem; padding: .8rem 1rem; background: var(--card); border-radius: 6px;
  border: 1px solid var(--line); border-left: 3px solid var(--level);
}
li .fix { margin-top: .4rem; font-size: .9rem }
.label, .fix { color: var(--soft) }
.label b { margin-right: .5em; color: var(--level) }
.error { --level: var(--error) }
.warning { --level: var(--warning) }
.note { --level: var(--note) }
"""

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{code}: {headline}</title>
<style>{style}</style>
<main>
<p class="label error"><b>{code}</b></p>
<h1>{headline}</h1>
{details}<p class="fix">{fix}</p>
{findings}</main>
"""


def refusal(request: Request, error: TentError, *, tail: bytes = b"") -> Response:
    """`tail` is markup of our own for the end of the page. All else is escaped."""
    if _asks_for_json(request):
        content_type = b"application/json"
        body = json.dumps({"ok": False, "error": error.to_json()}).encode()
    else:
        content_type = b"text/html; charset=utf-8"
        # A project's text can hold half of a surrogate pair.
        body = _page(error).encode(errors="replace") + tail
    headers = [(b"Content-Type", content_type), (b"Cache-Control", b"no-store")]
    if error.code is Code.OVER_LIMIT:
        headers.append((b"Retry-After", b"1"))
    return Response(http_status(error.code), headers, body)


def _asks_for_json(request: Request) -> bool:
    accepted = (request.header("accept") or "").lower()
    if "text/html" in accepted:
        return False
    if is_call(request.path):
        return True
    # `fetch` accepts anything, so a script that sends JSON is taken to want it back.
    return "json" in accepted or "json" in (request.header("content-type") or "").lower()


def _page(error: TentError) -> str:
    headline, _, details = error.message.partition("\n")
    findings = "".join(map(_finding, error.findings))
    return _PAGE.format(
        style=_STYLE,
        code=escape(error.code),
        headline=escape(headline),
        details=f"<pre>{escape(details)}</pre>\n" if details else "",
        fix=escape(error.fix),
        findings=f"<ul>\n{findings}</ul>\n" if findings else "",
    )


def _finding(finding: Finding) -> str:
    where, level = finding.where, escape(finding.level)
    place = escape(f"{where.file}:{where.line}:{where.column}") if where else ""
    fix = f'<p class="fix">{escape(finding.fix)}</p>' if finding.fix else ""
    return (
        f'<li class="{level}"><p class="label"><b>{level} {escape(finding.code)}</b> {place}</p>'
        f"<pre>{escape(finding.message)}</pre>{fix}</li>\n"
    )

"""The playground: our page around the output."""

import html
from pathlib import Path
from string import Template

from orchestrator.base.errors import Code, TentError
from orchestrator.door import Request, Response

_PAGE = Template(Path(__file__).with_name("playground.html").read_text("utf-8"))
_SANDBOX = "allow-downloads allow-forms allow-modals allow-popups allow-same-origin allow-scripts"


def playground(request: Request, workspace: str, output: str, *, with_frame: bool) -> Response:
    """A browser box gets the page without its frame, which it puts in and replaces by itself."""
    if request.path != "/":
        raise TentError(Code.NOT_FOUND, "The playground has no such page.", "Open its front page.")
    address = html.escape(output)
    frame = f'<iframe title="Output" src="{address}" sandbox="{_SANDBOX}"></iframe>'
    page = _PAGE.substitute(
        workspace=html.escape(workspace), address=address, frame=frame if with_frame else ""
    )
    headers = [
        (b"Content-Type", b"text/html; charset=utf-8"),
        (b"Content-Security-Policy", b"object-src 'none'; base-uri 'none'; form-action 'none'"),
        (b"Cache-Control", b"no-store"),
    ]
    return Response(200, headers, page.encode())

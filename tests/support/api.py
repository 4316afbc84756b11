"""The API on TCP, as a product uses it."""

import re

import httpx

from tests.support.orchestrator import PATIENCE

KEYS = {name: f"{name}-0123456789abcdef0123456789" for name in ("product", "ann", "bob")}


def api_url(orchestrator):
    return re.findall(r"API on (\S+)", orchestrator.output)[-1]


def over_tcp(url, key=KEYS["product"], caller=None, roles=None):
    headers = {"authorization": key and f"Bearer {key}", "tent-caller": caller, "tent-roles": roles}
    return httpx.Client(
        base_url=url,
        headers={name: value for name, value in headers.items() if value is not None},
        timeout=PATIENCE,
        trust_env=False,
        verify=False,
    )


def refusal(answer):
    assert answer.is_error, answer.text
    return answer.status_code, answer.json()["error"]["code"]

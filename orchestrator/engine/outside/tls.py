"""Whose certificates are believed, of services and of the mail server."""

import os
import ssl
from functools import lru_cache

import httpx


def client_context() -> ssl.SSLContext:
    """Blocks the first time. Raises OSError."""
    return _context_for(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@lru_cache(maxsize=1)
def _context_for(_file: str | None, _folder: str | None) -> ssl.SSLContext:
    context = httpx.create_ssl_context()
    context.load_default_certs()
    return context

"""The proxy that every request to a workspace passes. It knows one only through `LookUp`."""

from orchestrator.door.access_log import open_access_log
from orchestrator.door.asset_cache import AssetCache
from orchestrator.door.assets import AssetFile
from orchestrator.door.exchange import Exchange
from orchestrator.door.faults import as_told, without_internals
from orchestrator.door.forms import Headers
from orchestrator.door.framers import FrameRule
from orchestrator.door.limits import Limits
from orchestrator.door.messages import FileBody, Request, Response
from orchestrator.door.pool import Pool
from orchestrator.door.refusals import refusal
from orchestrator.door.server import Door
from orchestrator.door.site import LookUp, Site
from orchestrator.door.traffic import Traffic

__all__ = [
    "AssetCache",
    "AssetFile",
    "Door",
    "Exchange",
    "FileBody",
    "FrameRule",
    "Headers",
    "Limits",
    "LookUp",
    "Pool",
    "Request",
    "Response",
    "Site",
    "Traffic",
    "as_told",
    "open_access_log",
    "refusal",
    "without_internals",
]

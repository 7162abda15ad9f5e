"""What every request has to show before its body is read."""

import contextlib
import ipaddress
import re
import secrets
from typing import NamedTuple

from fastapi import Request

MOST_UPLOADED, MOST_JSON = 200_000_000, 2_000_000  # bytes
HEADERS = {"Cache-Control": "no-store", "X-Frame-Options": "DENY", "Referrer-Policy": "same-origin"}
_UPLOADS = ("/api/posts", "/api/checked", "/api/preview")
_THIS_COMPUTER = ("localhost", "127.0.0.1", "::1")
_EVERY_ADDRESS = ("0.0.0.0", "::")


class Refusal(NamedTuple):
    status: int
    reason: str


def refusal(request: Request, token: str, listening: str) -> Refusal | None:
    headers = request.headers
    host = headers.get("host", "")
    if not _is_ours(re.sub(r":\d*$", "", host).strip("[]").lower(), listening):
        reason = "this server does not answer to that Host; open the address that it printed"
        return Refusal(403, reason)
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return Refusal(403, "this server does not answer pages from another Origin")
    given = headers.get("authorization", "").removeprefix("Bearer ")
    if not secrets.compare_digest(ascii(given or request.query_params.get("token")), ascii(token)):
        return Refusal(401, "the token is missing or wrong; open the address that the app printed")
    if "transfer-encoding" in headers:
        return Refusal(411, "send the request whole, with a Content-Length")
    most = MOST_UPLOADED if request.url.path in _UPLOADS else MOST_JSON
    if int(headers.get("content-length", 0)) > most:
        return Refusal(413, f"the limit is {most // 10**6} MB a request; send less")
    return None


def _is_ours(name: str, listening: str) -> bool:
    """Another site's name can be pointed at this computer. A bare address can't."""
    if listening in _EVERY_ADDRESS:
        with contextlib.suppress(ValueError):
            return bool(ipaddress.ip_address(name))
    return name in (*_THIS_COMPUTER, listening.lower())

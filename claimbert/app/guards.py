"""What every request has to show before its body is read."""

import re
import secrets

from fastapi import Request

MOST_UPLOADED, MOST_JSON, MOST_TEXTS = 200_000_000, 2_000_000, 1000  # bytes, bytes and texts
HEADERS = {"Cache-Control": "no-store", "X-Frame-Options": "DENY", "Referrer-Policy": "same-origin"}


def refusal(request: Request, token: str, listening: str) -> tuple[int, str] | None:
    headers = request.headers
    name = (host := headers.get("host", "")).partition(":")[0].lower()
    # Another site's name can be pointed at this computer. A bare address can't.
    is_address = listening == "0.0.0.0" and re.fullmatch(r"[\d.]+", name)
    if not (is_address or name in ("localhost", "127.0.0.1", listening.lower())):
        return 403, "this server does not answer to that Host; open the address that it printed"
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "this server does not answer pages from another Origin"
    given = headers.get("authorization", "").removeprefix("Bearer ")
    if not secrets.compare_digest(ascii(given or request.query_params.get("token")), ascii(token)):
        return 401, "the token is missing or old; open the address that `claimbert serve` printed"
    if "transfer-encoding" in headers:
        return 411, "send the request whole, with a Content-Length"
    most = MOST_UPLOADED if request.url.path in ("/api/posts", "/api/checked") else MOST_JSON
    is_large = int(headers.get("content-length", 0)) > most
    return (413, f"the limit is {most // 10**6} MB a request; send less") if is_large else None

"""Follow a story in your browser: add each day's posts, and keep, follow or dismiss their claims.

The address that is printed carries a random token, which CLAIMBERT_TOKEN replaces. Programs send
it as "Authorization: Bearer TOKEN", and /openapi.json describes the routes.

examples:
  claimbert serve
  claimbert serve --db election.db --port 9000 --no-browser
"""

import argparse
import os
import secrets
import socket
import sys
import urllib.parse
import webbrowser
from pathlib import Path

from claimbert.commands.model_flags import add_hardware_arguments
from data.errors import InputError, missing_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--db", type=Path, default="story.db", metavar="FILE", help="(default: story.db)")
    add("--port", type=int, default=8765, metavar="N", help="0 is any free one (default: 8765)")
    add("--host", default="127.0.0.1", metavar="H", help="(default: 127.0.0.1, this computer only)")
    add("--no-browser", action="store_true", help="only print the address")
    add("--model", default="", metavar="FOLDER", help="default: --db's, or one for the language")
    add_hardware_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from claimbert.digest.models import Options
    from claimbert.store.adding import editing
    from claimbert.store.opening import opened

    try:
        import uvicorn

        from claimbert.app.routes import make_app
    except ModuleNotFoundError:
        raise missing_extra("the app and its API", "app") from None
    try:
        listener = socket.create_server((args.host, args.port))
    except (OSError, OverflowError) as error:
        raise InputError(f"can't listen there: {error}; try another --port or --host") from None
    token = os.environ.get("CLAIMBERT_TOKEN") or secrets.token_urlsafe(24)
    options = Options(args.model, args.device, args.precision)
    with listener:
        with opened(args.db) as database, editing(database, options):
            pass  # it is rebuilt now, with progress in the terminal, if its models have changed
        app = make_app(args.db, options, token, args.host)
        port = listener.getsockname()[1]
        address = f"http://{args.host}:{port}/?token={urllib.parse.quote(token)}"
        print(address, flush=True)
        print(f"Open that address. Ctrl+C stops; your work is in {args.db}.", file=sys.stderr)
        if sys.stdout.isatty() and not args.no_browser:
            webbrowser.open(address)
        sys.setswitchinterval(0.0005)  # so that a request need not queue behind an upload's Python
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])

"""Follow a story in your browser: add each day's posts, and keep, follow or dismiss their claims.

The address that is printed stays the same, so you can bookmark it. It carries a secret token, which
CLAIMBERT_TOKEN replaces. Programs send that as "Authorization: Bearer TOKEN", and /openapi.json
describes the routes.

examples:
  claimbert serve
  claimbert serve --db election.db --port 9000 --no-browser
"""

import argparse
import socket
import sys
import webbrowser
from pathlib import Path

from claimbert.analyst.app.address import Running, announced, lasting_token, running_on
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
    db, token = args.db.resolve(), lasting_token()
    try:
        family = socket.AF_INET6 if ":" in args.host else socket.AF_INET
        listener = socket.create_server((args.host, args.port), family=family)
    except (OSError, OverflowError) as error:
        if not (other := running_on(args.port)):
            raise InputError(f"can't listen there: {error}; try another --port or --host") from None
        if other.db != str(db):
            taken = f"the app is already running for {other.db}, at {other.address(token)}"
            raise InputError(f"{taken}; for {db}, give another --port") from None
        _show(other.address(token), f"The app is running already, for {db}.", args)
        return
    app = Running(str(db), args.host, listener.getsockname()[1])
    with listener, announced(app):
        _serve(listener, app, token, args)


def _serve(listener: socket.socket, running: Running, token: str, args: argparse.Namespace) -> None:
    from claimbert.analyst.digest.models import Options
    from claimbert.analyst.store.editing import editing
    from claimbert.analyst.store.opening import opened

    try:
        import uvicorn

        from claimbert.analyst.app.routes import make_app
    except ModuleNotFoundError:
        raise missing_extra("the app and its API", "app") from None
    options, is_new = Options(args.model, args.device, args.precision), not args.db.exists()
    with opened(args.db) as database, editing(database, options):
        pass  # it is rebuilt now, with progress in the terminal, if its models have changed
    app = make_app(args.db, options, token, args.host)
    story = f"A new, empty story was made in {running.db}" if is_new else f"It shows {running.db}"
    _show(running.address(token), f"{story}. Ctrl+C stops the app.", args)
    sys.setswitchinterval(0.0005)  # so that a request need not queue behind an upload's Python
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def _show(address: str, about: str, args: argparse.Namespace) -> None:
    print(address, flush=True)
    print(f"Open that address, or bookmark it. {about}", file=sys.stderr)
    if sys.stdout.isatty() and not args.no_browser:
        webbrowser.open(address)

"""`python -m claimbert`, the same as the `claimbert` command."""

from claimbert.cli import main

raise SystemExit(main())

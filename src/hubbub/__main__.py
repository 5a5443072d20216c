"""`python -m hubbub` is the `hubbub` command."""

import sys

from hubbub.apps.cli.main import main

sys.exit(main())

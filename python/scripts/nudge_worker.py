#!/usr/bin/env -S python -P
"""`nudge-worker` in a build folder, where pip has not made it from the entry point."""

import sys

from nudge.worker.cli import main

sys.exit(main())

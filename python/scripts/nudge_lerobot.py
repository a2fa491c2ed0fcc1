#!/usr/bin/env -S python -P
"""`nudge-lerobot` in a build folder, where pip has not made it from the entry point."""

import sys

from nudge.rig.cli import main

sys.exit(main())

import sys

from nudge.worker.cli import main

sys.exit(main())

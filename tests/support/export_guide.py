"""The Python code of the export guide, before and after the point where it starts a server."""

import re

from tests.support.paths import ROOT

GUIDE = ROOT / "docs/guides/bring-your-own-policy.md"
BEFORE, AFTER = (
    "\n".join(re.findall(r"```python\n(.*?)```", part, re.DOTALL))
    for part in GUIDE.read_text().split("./run nudge-server --data data --policy corners")
)

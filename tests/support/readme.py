"""The README's commands, so that tests run them as they stand."""

import shlex

from tests.support.paths import ROOT


def command(start: str, values: dict[str, object] | None = None) -> list[str]:
    """The words of the one command that starts so, with `values` in place of its example values.

    A flag whose value is left to the reader, as in `--robot.type=…`, is left to the caller too.
    """
    lines = (ROOT / "README.md").read_text().splitlines()
    (line,) = (line for line in lines if line.startswith(f"    {start}"))
    words = (word.rpartition("=") for word in shlex.split(line, comments=True))
    return [
        f"{flag}{equals}{(values or {}).get(value, value)}"
        for flag, equals, value in words
        if value != "…"
    ]

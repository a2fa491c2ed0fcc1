"""Stands in for a container: one user, no privileges, and only the given folders to write to."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Sandbox:
    user: int
    read_only: dict[str, Path] = field(default_factory=dict)
    writable: dict[str, Path] = field(default_factory=dict)
    folder: str = "/"

    def wrap(self, command):
        arguments = ["bwrap", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"]
        system = ("/usr", "/bin", "/lib", "/lib64", "/sys", sys.prefix)
        read_only = {path: path for path in system} | {"/opt/nudge": sys.prefix} | self.read_only
        for flag, mounts in (("--bind", self.writable), ("--ro-bind", read_only)):
            for target, source in mounts.items():
                arguments += ["--perms", "755", "--dir", target, flag, source, target]
        arguments += ["--remount-ro", "/", "--chdir", self.folder]
        arguments += ["setpriv", f"--reuid={self.user}", f"--regid={self.user}", "--clear-groups"]
        arguments += ["--no-new-privs", "--bounding-set=-all", "--inh-caps=-all"]
        arguments += ["env", "-i", "PATH=/opt/nudge/bin", "HOME=/tmp", "USER=nudge"]
        return [*map(str, arguments), *command]

    @contextmanager
    def serve(self, command):
        """Runs `command` once it listens, and then expects SIGTERM to stop it cleanly."""
        with subprocess.Popen(self.wrap(command), stdout=subprocess.PIPE, text=True) as outer:
            try:
                assert outer.stdout.readline().startswith("listening on ")
                yield
                inner = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text()
                os.kill(int(inner), signal.SIGTERM)
                assert outer.wait(60) == 0
            finally:
                outer.kill()

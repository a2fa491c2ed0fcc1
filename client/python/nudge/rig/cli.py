"""`nudge-lerobot`."""

import importlib.util
import sys
from collections.abc import Sequence

from nudge.error import Error


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    try:
        if importlib.util.find_spec("lerobot") is None:
            raise Error("needs LeRobot; install nudge-robot[lerobot], or use `./run with lerobot`")
        _run_rig(arguments)
    except (Error, OSError, ImportError) as error:
        print("nudge-lerobot:", " ".join(str(error).split()), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _run_rig(arguments: list[str]) -> None:
    import draccus
    from lerobot.configs import parser

    from nudge.rig import session

    session.register_devices()
    try:
        for flag, package in parser.parse_plugin_args("discover_packages_path", arguments).items():
            parser.load_plugin(package)
            arguments = parser.filter_arg(flag, arguments)
        flags = draccus.parse(session.Flags, args=arguments, prog="nudge-lerobot")
    except (draccus.utils.DraccusException, parser.PluginLoadError) as error:
        raise Error(f"{error}; see --help") from None
    session.run(flags)

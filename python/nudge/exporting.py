"""Exports a PyTorch velocity network as a bundle with the `aoti` runtime."""

import contextlib
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from nudge import _native
from nudge.arguments import Floats, PathLike, as_floats, shaped
from nudge.bundle_files import CHECK, DESCRIPTION, write_bundle_files
from nudge.error import Error

if TYPE_CHECKING:
    from torch import Tensor, nn

_CHECK_ROWS = 8
_PACKAGE = "velocity.pt2"


def export(
    velocity: "nn.Module",
    folder: PathLike,
    *,
    sample: "Callable[[Tensor, Tensor], Tensor]",
    states: ArrayLike,
    name: str,
    state_names: Sequence[str],
    action_names: Sequence[str],
    horizon: int,
    execute: int,
    control_hz: float,
    steps: int,
    t_noise: float,
    t_action: float,
    method: Literal["euler", "midpoint"] = "euler",
    noise_width: int | None = None,
    scaling: Mapping[str, ArrayLike] | None = None,
    relative: Mapping[str, str] | None = None,
    limits: Mapping[str, ArrayLike] | None = None,
    action_kinds: Sequence[Literal["position", "delta"]] | None = None,
    training_range: Mapping[str, Mapping[str, ArrayLike]] | None = None,
    device: str = "cpu",
    overwrite: bool = False,
) -> _native.Bundle:
    """Compiles a velocity network for any batch size, and writes its bundle to `folder`.

    The network and the settings must reproduce `sample`; otherwise nothing is written. The
    arguments from `name` to `training_range` become the keys of policy.json
    (docs/reference/formats.md).

    Args:
        velocity: A module whose forward takes (x, state, t) and returns the velocity. x is [batch,
            horizon, noise_width], state is [batch, S] in the robot's units, and t is [batch].
        folder: Where to write the bundle. Exporting the same policy there again keeps its
            fingerprint, so existing tasks still work after a move to another machine or device.
        sample: The policy's own sampler, `sample(state, noise)`, which returns actions in the
            robot's units. Its output is stored in the bundle's check file.
        states: A few real states [M, S] on which to run `sample`.
        name: The name by which a session chooses this policy.
        state_names: The name of each value of the state, in order.
        action_names: The name of each value of an action, in order.
        horizon: The number of actions in a chunk.
        execute: How many of those are run before the next replan.
        control_hz: The rate of the control loop, in actions per second.
        steps: The number of integration steps that the sampler takes.
        t_noise: The flow time at which x is pure noise.
        t_action: The flow time at which x is the chunk of actions.
        method: The sampler's integration method.
        noise_width: The width of x, if it is padded to be wider than an action.
        scaling: Lists "offset" and "scale", if the network works on (action - offset) / scale.
        relative: Maps an action's name to the state that it is relative to, which is read at the
            start of the chunk.
        limits: Lists "low" and "high" of the actions that the robot accepts.
        action_kinds: "position" or "delta" for each action, which tells nudge how to hold the robot
            still. By default it is inferred from LeRobot's names, such as "elbow.pos".
        training_range: For "state" and "action", lists "low" and "high" of the extremes in the
            training data. `nudge-lerobot` uses them to detect a robot with different units.
        device: The torch device to compile for.
        overwrite: Whether to replace a different policy that is already in `folder`.
    """
    from nudge import torch_network

    target = torch_network.device_named(device)
    description = {
        "name": name,
        "runtime": "aoti",
        "aoti": {"package": _PACKAGE},
        "state_names": state_names,
        "action_names": action_names,
        "horizon": horizon,
        "execute": execute,
        "control_hz": control_hz,
        "sampler": {"method": method, "steps": steps, "t_noise": t_noise, "t_action": t_action},
        "noise_width": noise_width,
        "scaling": scaling,
        "relative": relative,
        "limits": limits,
        "action_kinds": action_kinds,
        "training_range": training_range,
    }
    given = {key: value for key, value in description.items() if value is not None}
    folder = Path(folder).resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch, _evaluating(velocity):
        draft = write_bundle_files(Path(scratch), given, check={})
        spec = _native.Bundle.read(draft).spec
        check, examples = _sampled(sample, states, spec, target)
        write_bundle_files(draft, given, check=check)

        def check_draft() -> None:
            torch_network.checked_policy(_native.Bundle.read(draft), velocity, target)

        try:
            check_draft()
        except Error as error:
            cause = str(error).removeprefix(f"{draft / CHECK}: ")
            raise Error(f"the network and settings do not reproduce sample(): {cause}") from None
        if not overwrite and (folder.is_file() or any(folder.glob("*"))):
            _adopt_check_file(folder, draft, check_draft)

        torch_network.compile_package(velocity, spec, examples, draft / _PACKAGE)
        torch_network.load_package(_native.Bundle.read(draft), device)
        folder.mkdir(exist_ok=True)
        for file in (_PACKAGE, CHECK, DESCRIPTION):
            (draft / file).chmod(0o644)
            (draft / file).replace(folder / file)
    return _native.Bundle.read(folder)


def _sampled(
    sample: "Callable[[Tensor, Tensor], Tensor]",
    states: ArrayLike,
    spec: _native.PolicySpec,
    device: Any,
) -> "tuple[dict[str, Floats], Tensor]":
    """The check file's tensors, and its states on the device."""
    import torch

    rows = as_floats("states", states)
    rows = shaped("states", rows, (max(len(rows), 1), spec.state_size))
    rows = rows[np.linspace(0, len(rows) - 1, _CHECK_ROWS).astype(int)]
    shape = (_CHECK_ROWS, spec.horizon)
    noise = np.random.default_rng(0).standard_normal((*shape, spec.noise_width), np.float32)
    with torch.no_grad():
        actions = sample(torch.tensor(rows, device=device), torch.tensor(noise, device=device))
    chunks = shaped("the result of sample()", actions, (*shape, spec.action_size))
    return {"state": rows, "noise": noise, "actions": chunks}, torch.tensor(rows, device=device)


def _adopt_check_file(folder: Path, draft: Path, check_draft: Callable[[], None]) -> None:
    """Reuses the existing check file if it belongs to the same policy, and raises otherwise.

    A new file could differ by rounding, which would change the fingerprint.
    """
    with contextlib.suppress(Error, OSError):
        shutil.copyfile(folder / CHECK, draft / CHECK)
        old, new = _native.Bundle.read(folder), _native.Bundle.read(draft)
        if old.spec.fingerprint == new.spec.fingerprint:
            return check_draft()
    raise Error(
        f"{folder} holds something other than this policy; choose another, or overwrite=True",
        "ALREADY_EXISTS",
    )


@contextlib.contextmanager
def _evaluating(network: "nn.Module") -> Iterator[None]:
    if not hasattr(network, "modules"):
        raise Error("the velocity must be a torch.nn.Module whose forward takes (x, state, t)")
    modes = [(module, module.training) for module in network.modules()]
    network.eval()
    try:
        yield
    finally:
        for module, training in modes:
            module.training = training

"""From a PyTorch velocity network to a bundle with the `aoti` runtime."""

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
    """Compiles `velocity(x, state, t)` for any batch size, and writes a bundle to `folder`.

    x is [batch, horizon, noise_width], state is [batch, S] in the robot's units, and t is [batch].
    `sample(state, noise)` is the policy's own sampler, and gives actions in the robot's units. It
    makes the check file from a few real `states` [M, S]. The other arguments are the keys of
    policy.json (docs/formats.md). If they do not reproduce `sample`, nothing is compiled.

    Exporting the same policy to its folder again keeps its fingerprint, so its tasks can move to
    another machine or device. Another policy replaces it only with `overwrite`.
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
    """A new one could differ in its last bits, which would change the fingerprint."""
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

"""Compiles, loads and calls a PyTorch velocity network. Importing this module imports torch."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from nudge import _native
from nudge.arguments import Floats, shaped
from nudge.error import Error

# From x [batch, horizon, noise_width], state [batch, state_size] and t [batch] to the velocity.
Velocity: TypeAlias = Callable[[Tensor, Tensor, Tensor], Tensor]


def device_named(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (AssertionError, RuntimeError) as error:
        cause = str(error).splitlines()[0]
        raise Error(f"there is no device {name!r}: {cause}", "FAILED_PRECONDITION") from None


def checked_policy(
    bundle: _native.Bundle, velocity: Velocity, device: torch.device
) -> _native.Policy:
    """Refuses a network that does not reproduce the bundle's check file."""
    shape = (bundle.spec.horizon, bundle.spec.noise_width)

    @torch.no_grad()
    def call(x: Floats, states: Floats, t: float) -> Floats:
        chunks = torch.tensor(x, device=device).view(len(x), *shape)
        times = torch.full((len(x),), t, device=device)
        result = velocity(chunks, torch.tensor(states, device=device), times)
        return shaped("the velocity", result, (len(x), *shape))

    return _native.hosted_policy(bundle, call)


def compile_package(
    velocity: nn.Module, spec: _native.PolicySpec, states: Tensor, package: Path
) -> None:
    """`states` need two rows or more, or torch would fix the batch size."""
    count = len(states)
    x = states.new_zeros(count, spec.horizon, spec.noise_width)
    inputs = (x, states, states.new_zeros(count))
    batch = {0: torch.export.Dim("batch", min=1)}
    try:
        with torch.no_grad():
            program = torch.export.export(_Positional(velocity), inputs, dynamic_shapes=[batch] * 3)
    except Exception as error:
        cause = str(error).strip().splitlines()[0]
        raise Error(f"torch.export cannot take this network at any batch size: {cause}") from error
    labels = _native.package_labels(spec, _host(states.device))
    settings = {"aot_inductor.metadata": labels, "cpp.dynamic_threads": True}
    try:
        torch._inductor.aoti_compile_and_package(
            program, package_path=str(package), inductor_configs=settings
        )
    except Exception as error:
        cause = str(error).strip().splitlines()[0]
        raise Error(f"AOTInductor, which needs a C++ compiler, failed: {cause}") from error


def load_package(bundle: _native.Bundle, device_name: str) -> _native.Policy:
    device = device_named(device_name)
    loader: Any = torch._C._aoti.AOTIModelPackageLoader
    path = _native.check_package(
        bundle, _host(device), lambda file: loader.load_metadata_from_package(file, "model")
    )
    try:
        package = loader(path, "model", False, 1, -1 if device.index is None else device.index)
    except RuntimeError as error:
        cause = str(error).splitlines()[0]
        raise Error(f"{path}: cannot load it ({cause}); run nudge.export again") from None
    return checked_policy(bundle, lambda *inputs: package.run(list(inputs))[0], device)


def _host(device: torch.device) -> _native.PackageHost:
    capability = torch.backends.cpu.get_cpu_capability()
    return _native.PackageHost.here(str(torch.__version__), device.type, capability)


class _Positional(nn.Module):
    """Hides any further arguments of the network, which keep their defaults."""

    def __init__(self, velocity: nn.Module) -> None:
        super().__init__()
        self.velocity = velocity

    def forward(self, x: Tensor, state: Tensor, t: Tensor) -> Tensor:
        result: Tensor = self.velocity(x, state, t)
        return result.float()

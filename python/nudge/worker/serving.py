"""Hosts an adapter. The service itself is policy/worker/service.h."""

from collections.abc import Callable
from os import PathLike, fspath
from typing import Any

from nudge import _native
from nudge.arguments import BundleLike, Floats, as_bundle, as_floats, shaped
from nudge.observation import Pixels
from nudge.worker.adapter import Adapter, Seen, in_policy_order


def serve(
    adapter: Adapter,
    policy: BundleLike,
    *,
    listen: str = _native.WORKER_ADDRESS,
    access: str | PathLike[str] | None = None,
    cache_size: int = _native.WORKER_CACHE_SIZE,
    batch: int = _native.WORKER_BATCH,
    ready: Callable[[str], object] = lambda address: None,
    stop: Callable[[], bool] = lambda: False,
) -> None:
    """Runs a worker on this thread until Ctrl-C, or until `stop()` returns true.

    Args:
        adapter: The policy to run. It must reproduce the bundle's check file.
        policy: Its bundle, or the bundle's folder.
        listen: The IP:PORT to listen on. Any address other than loopback requires `access`.
        access: The `worker` folder from `nudge-server access init`, which turns on TLS and tokens.
        cache_size: How many encoded observations to keep.
        batch: The largest batch for one call of `velocity`. With less, robots wait less.
        ready: Called with the bound address once the worker is listening.
        stop: Called regularly, to ask whether to stop.
    """
    import torch

    bundle = as_bundle(policy)
    host = _Host(adapter, bundle.spec)
    rest = (listen, cache_size, batch, ready, stop, fspath(access or ""))
    with torch.no_grad():
        _native.serve_worker(bundle, host.encode, host.velocity, *rest)


def check(adapter: Adapter, bundle: _native.Bundle) -> None:
    """Raises an Error unless the adapter reproduces the bundle's check file."""
    import torch

    host = _Host(adapter, bundle.spec)
    with torch.no_grad():
        _native.check_hosted(bundle, host.encode, host.velocity)


class _Host:
    """An adapter's calls in the form that the native module makes them."""

    def __init__(self, adapter: Adapter, spec: _native.PolicySpec) -> None:
        self._adapter, self._spec = adapter, spec

    def encode(
        self, ticks: list[tuple[Floats, dict[str, Pixels]]], instruction: str
    ) -> tuple[Any, Floats]:
        seen = [Seen(state, images, instruction) for state, images in ticks]
        context, features = self._adapter.encode(Seen.newest(seen, self._spec.history))
        return context, as_floats("the features", features)

    def velocity(self, contexts: list[Any], flat: Floats, t: float) -> Floats:
        import torch

        shape = (len(contexts), self._spec.horizon, self._spec.noise_width)
        x = torch.from_numpy(flat).reshape(shape).to(self._adapter.device)
        given = self._adapter.velocity(contexts, in_policy_order(x, self._spec.first_row), t)
        velocity = torch.tensor(shaped("the velocity", given, shape))
        return in_policy_order(velocity, -self._spec.first_row).numpy()

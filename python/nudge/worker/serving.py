"""Hosts an adapter. The service itself is policy/worker/service.h."""

from collections.abc import Callable
from os import PathLike, fspath
from typing import Any

from nudge import _native
from nudge.arguments import BundleLike, Floats, as_bundle, as_floats, shaped
from nudge.observation import Pixels
from nudge.worker.adapter import Adapter, Seen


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
    """Checks the adapter against the bundle `policy`, gives `ready` the address that was bound,
    and runs the adapter on this thread until Ctrl-C or `stop()`.

    Any address but loopback needs `access`, the folder `worker` of `nudge-server access init`.
    """
    import torch

    bundle = as_bundle(policy)

    def encode(state: Floats, images: dict[str, Pixels], instruction: str) -> tuple[Any, Floats]:
        context, features = adapter.encode(Seen(state, images, instruction))
        return context, as_floats("the features", features)

    def velocity(contexts: list[Any], flat: Floats, t: float) -> Floats:
        shape = (len(contexts), bundle.spec.horizon, bundle.spec.noise_width)
        x = torch.from_numpy(flat).reshape(shape).to(adapter.device)
        return shaped("the velocity", adapter.velocity(contexts, x, t), shape)

    with torch.no_grad():
        _native.serve_worker(
            bundle, encode, velocity, listen, cache_size, batch, ready, stop, fspath(access or "")
        )

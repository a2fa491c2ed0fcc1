"""Splits a LeRobot policy's sampler into two parts: encoding an observation, and one flow step.

The policy's own `predict_action_chunk` is run up to its first integration step and then stopped by
an exception. The values that this step would have read are saved as the context. In this way none
of LeRobot's models has to be reimplemented here.
"""

import contextvars
import copy
import functools
import importlib
import types
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

from nudge.error import Error

# The values that a step reads, by LeRobot's names for them, for a batch of observations.
Context: TypeAlias = dict[str, Any]

_capturing: contextvars.ContextVar["Sampler | None"] = contextvars.ContextVar("_", default=None)


class _FirstStep(Exception):
    def __init__(self, context: Context, noise: Tensor) -> None:
        self.context, self.noise = context, noise


class Sampler(ABC):
    """Euler steps from `t_noise` to `t_action`. The first `capture` sets what is not yet known."""

    steps: int
    t_noise, t_action = 0, 1
    noise_shape: tuple[int, ...]  # [horizon, noise_width]
    noise_type: torch.dtype

    def capture(self, predict: Callable[[], object]) -> Context:
        token = _capturing.set(self)
        try:
            predict()
        except _FirstStep as first:
            self.noise_shape, self.noise_type = tuple(first.noise.shape[1:]), first.noise.dtype
            return first.context
        finally:
            _capturing.reset(token)
        raise Error("nudge does not support the sampler of this LeRobot version")

    @abstractmethod
    def velocity(self, context: Context, x: Tensor, t: float) -> Tensor: ...

    def decode(self, context: Context, x: Tensor) -> Tensor:
        h = (self.t_action - self.t_noise) / self.steps
        for step in range(self.steps):
            x = x + h * self.velocity(context, x, self.t_noise + step * h)
        return x

    def _step_at(self, t: float) -> int:
        return min(round(abs(t - self.t_noise) * self.steps), self.steps - 1)


class SharedEuler(Sampler):
    """For a policy whose `module` calls LeRobot's `euler_integrate`. That gets the velocity as a
    closure over one batch, so the context is the closure's variables, and can be swapped."""

    def __init__(self, module: str) -> None:
        namespace = vars(importlib.import_module(f"lerobot.policies.{module}"))
        integrate = namespace["euler_integrate"]
        if not isinstance(integrate, functools.partial):
            namespace["euler_integrate"] = functools.partial(_integrate_or_leave, integrate)

    def leave(self, velocity: Any, noise: Tensor, steps: int, options: Mapping[str, Any]) -> None:
        self.steps, self._step_aware = steps, options.get("step_aware", False)
        forwards = options.get("convention") == "noise_at_zero"
        self.t_noise, self.t_action = (0, 1) if forwards else (1, 0)
        self._code, self._globals = velocity.__code__, velocity.__globals__
        values = [cell.cell_contents for cell in velocity.__closure__]
        raise _FirstStep(dict(zip(self._code.co_freevars, values, strict=True)), noise)

    def velocity(self, context: Context, x: Tensor, t: float) -> Tensor:
        cells = tuple(types.CellType(context[name]) for name in self._code.co_freevars)
        function = types.FunctionType(self._code, self._globals, closure=cells)
        step = [self._step_at(t)] if self._step_aware else []
        times = torch.full((len(x),), t, dtype=torch.float32, device=x.device)
        velocity: Tensor = function(x.to(self.noise_type), times, *step)
        return velocity.float()


def _integrate_or_leave(
    integrate: Callable[..., Tensor], velocity: Any, noise: Tensor, *steps: int, **options: Any
) -> Tensor:
    if isinstance(sampler := _capturing.get(), SharedEuler):
        sampler.leave(velocity, noise, steps[0], options)
    return integrate(velocity, noise, *steps, **options)


class NetworkEuler(Sampler):
    """For a policy with a loop of its own around `network(x, t, **context)`, from time 0 to 1."""

    def __init__(self, network: torch.nn.Module, steps: int) -> None:
        self._network, self.steps = network, steps
        network.register_forward_pre_hook(self._leave, with_kwargs=True)

    def _leave(self, network: object, arguments: tuple[Any, ...], context: Context) -> None:
        if _capturing.get() is self:
            raise _FirstStep(context, arguments[0])

    def velocity(self, context: Context, x: Tensor, t: float) -> Tensor:
        times = torch.full((len(x),), t, dtype=x.dtype, device=x.device)
        velocity: Tensor = self._network(x, times, **context)
        return velocity.float()


class Ddim(NetworkEuler):
    """DDIM adds no noise on the way, so its step x → x' is an Euler step of v = (x' - x) · steps.

    `model` is the module that has LeRobot's `noise_scheduler` and `num_inference_steps`.
    """

    def __init__(self, network: torch.nn.Module, model: Any) -> None:
        super().__init__(network, model.num_inference_steps)
        self._scheduler = model.noise_scheduler
        self._scheduler.set_timesteps(self.steps)

    def velocity(self, context: Context, x: Tensor, t: float) -> Tensor:
        level = int(self._scheduler.timesteps[self._step_at(t)])
        levels = torch.full((len(x),), level, device=x.device)
        output = self._network(x, levels, **context).float()
        moved: Tensor = self._scheduler.step(output, level, x).prev_sample
        return (moved - x) * self.steps


def stacked(parts: Sequence[Any]) -> Any:
    """Joins several contexts into one batch. A value that has no batch is taken from the first."""
    first = parts[0]
    if isinstance(first, Tensor):
        return torch.cat(list(parts)) if len(parts) > 1 else first
    if isinstance(first, Mapping):
        values = {key: stacked([part[key] for part in parts]) for key in first}
        if "batch_size" in values:
            values["batch_size"] = sum(part["batch_size"] for part in parts)
        return type(first)(values)  # type: ignore[call-arg]
    if not hasattr(first, "get_seq_length"):
        return first
    # An attention cache is always copied, since SmolVLA's step appends to the one it is given.
    cache = copy.copy(first)
    cache.layers = [copy.copy(layer) for layer in cache.layers]
    for i, layer in enumerate(cache.layers):
        layer.keys = stacked([part.layers[i].keys for part in parts])
        layer.values = stacked([part.layers[i].values for part in parts])
    return cache

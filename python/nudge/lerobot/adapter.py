"""The worker adapter for the LeRobot policies in families.py. It uses their own processors."""

import contextlib
import functools
import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from lerobot.policies.factory import make_pre_post_processors
from lerobot.policies.utils import populate_queues
from torch import Tensor

from nudge import _native
from nudge.error import Error
from nudge.lerobot import loading, scaling
from nudge.lerobot.checkpoint import Checkpoint
from nudge.lerobot.datasets import ACTION, STATE
from nudge.lerobot.samplers import Context, stacked
from nudge.observation import Pixels
from nudge.worker.adapter import Adapter, Seen, blocks, in_policy_order
from nudge.worker.serving import check

# Observations of one tick as LeRobot's robots give them, before any preprocessor: the state
# [batch, S], images [batch, 3, height, width] from 0 to 1 under their keys, and the "task".
Batch: TypeAlias = Mapping[str, Any]

# bfloat16 keeps 8 bits, and its rounding differs between devices and batch sizes.
_BFLOAT16_TOLERANCE = 0.05


class LeRobotAdapter(Adapter):
    """Runs a LeRobot checkpoint. `keys`, from description.describe, are needed to write a
    bundle."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        device: str = "cpu",
        *,
        dtype: str = "auto",
        steps: int | None = None,
        keys: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(loading.choose_device(device))
        self.checkpoint, family = checkpoint, checkpoint.family
        config = self._config = loading.read_config(checkpoint, self.device, steps)
        self._before, self._after = make_pre_post_processors(
            config,
            checkpoint.folder,
            preprocessor_overrides={"device_processor": {"device": self.device}},
        )
        self._keys = dict(keys or {})
        if keys:
            names = (keys["state_names"], keys["action_names"])
            self._keys["relative"] = scaling.relative(functools.partial(self._unscale, 1), *names)
        self._history: int = config.n_obs_steps - 1 if family.has_history else 0
        # Some policies return only their first n_action_steps rows, but nudge needs all of them.
        self._execute: int = config.n_action_steps
        config.n_action_steps = getattr(config, "chunk_size", 0) or config.horizon - self._history
        self.loaded = loading.load(checkpoint, config, dtype)
        self.policy = self.loaded.policy
        self._rows: int = family.rows(self.policy) if family.rows else config.n_action_steps
        self._sampler = family.sampler(self.policy)

    @classmethod
    def for_bundle(
        cls, checkpoint: Checkpoint, bundle: _native.Bundle, device: str, dtype: str = "auto"
    ) -> "LeRobotAdapter":
        """Loads the checkpoint, and refuses it unless it reproduces the bundle's check file.

        A deep backbone's features differ between precisions, and the actor needs the features that
        it was trained on. So with dtype "auto", a failed check is repeated in the other precision.
        """
        spec = bundle.spec
        wrong = f"{checkpoint.folder} is not the checkpoint that {bundle.folder} was made from"
        sizes = (checkpoint.state_size, checkpoint.action_size)
        if sizes != (spec.state_size, spec.action_size) or {*spec.cameras} - {*checkpoint.cameras}:
            raise Error(f"{wrong}: it has other joints or cameras")
        adapter = cls(checkpoint, device, dtype=dtype, steps=bundle.steps)
        try:
            check(adapter, bundle)
            return adapter
        except Error as error:
            if error.code != "INVALID_ARGUMENT":
                raise
            difference = str(error).split("safetensors: ")[-1].partition("; check the weights")[0]
        used, may_differ = adapter.loaded.dtype, adapter.loaded.half_by_default
        if dtype != "auto" or not may_differ:
            raise Error(f"{wrong}, or not in {used}: {difference}")
        del adapter
        gc.collect()
        return cls.for_bundle(
            checkpoint, bundle, device, "float32" if used == "bfloat16" else "bfloat16"
        )

    def encode_batch(self, ticks: Sequence[Batch]) -> tuple[Context, Tensor]:
        """From the last few ticks, oldest first, to a context and the actor's features [batch, F].

        This is the one place where features are computed: for a bundle's check file, in a worker
        and in a package. Changing the result would break existing bundles and actors.
        """
        with self._precision():
            context = self._sampler.capture(self._predictor(ticks))
        summary = self.checkpoint.family.summary(context, self._config)
        return context, torch.cat([ticks[-1][STATE].float().cpu(), summary.cpu()], 1)

    def plan(self, ticks: Sequence[Batch], choose: Callable[[Tensor], Tensor]) -> Tensor:
        """Returns chunks [batch, chunk_rows, A] in the robot's units.

        `choose` maps the features to noise, whose rows are in nudge's order (see in_policy_order).
        """
        with self._precision():
            context, features = self.encode_batch(ticks)
            noise = in_policy_order(choose(features).to(self.device), self._history)
            output = self._sampler.decode(context, noise)
        rows = slice(self._history, self._history + self._rows)
        actions: Tensor = self._after(output[:, rows, : self.checkpoint.action_size])
        return actions

    def encode(self, seen: Seen) -> tuple[Any, Tensor]:
        context, features = self.encode_batch(self._ticks(seen))
        return context, features[0]

    def velocity(self, contexts: Sequence[Any], x: Tensor, t: float) -> Tensor:
        with self._precision():
            return self._sampler.velocity(stacked(contexts), x, t)

    def sample(self, seen: Seen, noise: Tensor) -> Tensor:
        with self._precision():
            chunk = self._predictor(self._ticks(seen))(noise=noise[None])
        actions: Tensor = self._after(chunk.float())
        return actions[0]

    def describe(self) -> dict[str, Any]:
        keys, sampler = dict(self._keys), self._sampler
        example = self.example(keys, np.random.default_rng(0))
        with torch.no_grad():
            self.encode(Seen.newest([example], self._history))  # records the sampler's settings
        horizon, noise_width = sampler.noise_shape
        unscale = functools.partial(self._unscale, self._rows)
        # The statistics of relative actions are those of differences, so they are left out.
        measured = {"state": STATE} | ({} if keys["relative"] else {"action": ACTION})
        ranges = {name: self.checkpoint.training_range(key) for name, key in measured.items()}
        optional = {
            "history": self._history,
            "first_row": self._history,
            "unused_rows": horizon - self._history - self._rows,
            "relative": keys.pop("relative"),
            "training_range": {name: ends for name, ends in ranges.items() if ends},
            "tolerance": _BFLOAT16_TOLERANCE * self.loaded.half_by_default,
        }
        return {
            "horizon": horizon,
            "execute": min(self._execute, self._rows),
            "noise_width": noise_width,
            "sampler": {
                "method": "euler",
                "steps": sampler.steps,
                "t_noise": sampler.t_noise,
                "t_action": sampler.t_action,
            },
            "scaling": scaling.scaling(unscale),
            **{key: value for key, value in optional.items() if value},
            **keys,
        }

    def example(self, description: dict[str, Any], random: np.random.Generator) -> Seen:
        known = self.checkpoint.statistics.get(STATE, {})
        names = ("q01", "q99", "mean") if "q01" in known else ("min", "max", "mean")
        ends: list[Any] = [known[name] for name in names if name in known] or [0, 1]
        state = random.uniform(0, 1, self.checkpoint.state_size) * (ends[-1] - ends[0]) + ends[0]
        shapes = {camera: self.checkpoint.cameras[camera][1] for camera in description["cameras"]}
        images = {camera: blocks(s[1], s[2], random) for camera, s in shapes.items()}
        return Seen(state.astype(np.float32), images, "pick up the cube")

    def as_image(self, pixels: Pixels) -> Tensor:
        """From [..., height, width, 3] of uint8 to what a Batch holds."""
        return torch.from_numpy(pixels).to(self.device).movedim(-1, -3).contiguous().float() / 255

    def _ticks(self, seen: Seen) -> list[Batch]:
        return [
            {STATE: torch.tensor(tick.state)[None], "task": [tick.instruction]}
            | {
                self.checkpoint.cameras[c][0]: self.as_image(p[None])
                for c, p in tick.images.items()
            }
            for tick in (*seen.history, seen)
        ]

    def _predictor(self, ticks: Sequence[Batch]) -> Callable[..., Tensor]:
        """Returns LeRobot's `predict_action_chunk`, bound to these ticks.

        It also runs the preprocessor, which stores the state that the postprocessor will need.
        """
        self.policy.reset()
        for tick in ticks:
            batch = self._before(dict(tick))
            batch.pop(ACTION, None)
            if self.checkpoint.family.has_history:
                images = [batch[key] for key in self._config.image_features]
                batch["observation.images"] = torch.stack(images, dim=-4)
                populate_queues(self.policy._queues, batch)
        return functools.partial(self.policy.predict_action_chunk, batch)

    def _unscale(self, rows: int, value: float, state: float) -> Tensor:
        sizes = self.checkpoint
        self._before({STATE: torch.full((1, sizes.state_size), float(state)), "task": ["probe"]})
        actions: Tensor = self._after(torch.full((1, rows, sizes.action_size), float(value)))
        return actions[0]

    @contextlib.contextmanager
    def _precision(self) -> Iterator[None]:
        kind = torch.device(self.device).type
        with torch.autocast(kind, torch.bfloat16, enabled=self.loaded.autocast):
            yield

"""What differs between LeRobot's policies. Supporting another one is an entry in FAMILIES."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from nudge.error import Error
from nudge.lerobot.samplers import Context, Ddim, NetworkEuler, Sampler, SharedEuler


@dataclass(frozen=True)
class Family:
    sampler: Callable[[Any], Sampler]  # from the loaded policy
    # From a context to [batch, F]: the policy's own summary of what it sees, for the actor.
    summary: Callable[[Context, Any], Tensor]
    steps: str = "num_inference_steps"  # the setting for its number of steps
    reads_words: bool = True  # whether it takes a language instruction
    # It reads `n_obs_steps` observations, and its output begins at the oldest of them.
    has_history: bool = False
    # The rows of its output that are actions, if the last ones are not.
    rows: Callable[[Any], int] | None = None
    # Settings that rule out steering if they are on, with the reason.
    obstacles: Mapping[str, str] = field(default_factory=dict)


def _mean_of_tokens(tokens: Tensor, mask: Tensor) -> Tensor:
    """From [batch, ..., tokens, width] and [batch, tokens]."""
    rows = zip(tokens.float(), mask, strict=True)
    return torch.stack([row[..., kept, :].mean(-2).flatten() for row, kept in rows])


def _cached_values(context: Context, config: Any) -> Tensor:
    values = context["past_key_values"].layers[-1].values
    return _mean_of_tokens(values, context["prefix_pad_masks"])


def _backbone_output(context: Context, config: Any) -> Tensor:
    return _mean_of_tokens(context["vl_embeds"], context["backbone_output"].backbone_attention_mask)


def _newest_conditioning(context: Context, config: Any) -> Tensor:
    """Earlier observations are left out. They show how the arm is moving, from which an actor
    would learn to continue a person's correction, but never to begin one."""
    (vector,) = context.values()
    newest: Tensor = vector.unflatten(1, (config.n_obs_steps, -1))[:, -1]
    return newest.float()


_MEMORY = "it reads observations from many seconds ago, which nudge does not keep"

FAMILIES = {
    "smolvla": Family(
        lambda policy: SharedEuler("smolvla.modeling_smolvla"),
        _cached_values,
        steps="num_steps",
        obstacles={"adapt_to_pi_aloha": "its gripper's action is not linear in the flow"},
    ),
    "pi0": Family(lambda policy: SharedEuler("pi0.modeling_pi0"), _cached_values),
    "pi05": Family(
        lambda policy: SharedEuler("pi05.modeling_pi05"),
        _cached_values,
        obstacles={"use_visual_memory": _MEMORY, "use_proprioceptive_memory": _MEMORY},
    ),
    "groot": Family(
        lambda policy: SharedEuler("groot.groot_n1_7"),
        _backbone_output,
        steps="num_inference_timesteps",
        rows=lambda policy: policy.chunk_inference_spec().prediction_steps,
        obstacles={"action_decode_transform": "its gripper's action is not linear in the flow"},
    ),
    "diffusion": Family(
        lambda policy: Ddim(policy.diffusion.unet, policy.diffusion),
        _newest_conditioning,
        reads_words=False,
        has_history=True,
    ),
    "multi_task_dit": Family(
        lambda policy: Ddim(policy.noise_predictor, policy.objective),
        _newest_conditioning,
        has_history=True,
    ),
}

_DIT_FLOW = Family(
    lambda policy: NetworkEuler(policy.noise_predictor, policy.config.num_integration_steps),
    _newest_conditioning,
    steps="num_integration_steps",
    has_history=True,
)

_NO_NOISE = "it does not make its actions from noise, so there is nothing to steer"
_REFUSED = {
    **dict.fromkeys(("act", "gaussian_actor", "nat_vla", "pi0_fast", "tdmpc", "vqbet"), _NO_NOISE),
    "xvla": "its sampler mixes the first noise back in at every step, so it is not a flow",
    "nudge": "it was written by `nudge-lerobot package`; give the folder checkpoint/ inside it",
}


def family_of(config: Mapping[str, Any]) -> Family:
    """From a checkpoint's config.json. Refuses a policy that cannot be steered, and says why."""
    kind = str(config.get("type"))
    if kind not in FAMILIES:
        reason = _REFUSED.get(kind, f"nudge has adapters only for {', '.join(FAMILIES)}")
        raise Error(f"a policy of type {kind} cannot be adapted: {reason}")
    family = _DIT_FLOW if config.get("objective") == "flow_matching" else FAMILIES[kind]
    for setting, reason in family.obstacles.items():
        if config.get(setting):
            raise Error(f"a checkpoint with {setting} cannot be adapted: {reason}")
    if family is _DIT_FLOW and config.get("integration_method", "euler") != "euler":
        raise Error(
            "nudge inverts only Euler steps; set integration_method to euler in config.json, "
            "which needs no training"
        )
    return family

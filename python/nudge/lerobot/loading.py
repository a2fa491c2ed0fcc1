"""Loads a checkpoint's weights through LeRobot, in a precision that suits the device."""

import contextlib
import io
import warnings
from dataclasses import dataclass
from typing import Any

import torch
from draccus.utils import DraccusException
from lerobot.configs import PreTrainedConfig
from lerobot.policies.factory import get_policy_class
from safetensors import SafetensorError

from nudge.error import Error
from nudge.lerobot.checkpoint import Checkpoint

DTYPES = ("auto", "float32", "bfloat16")


@dataclass(frozen=True)
class Loaded:
    policy: Any
    dtype: str  # the precision that it runs in
    autocast: bool  # its weights are float32, but it runs in bfloat16
    half_by_default: bool  # whether it would run in bfloat16 on a device that has it


def choose_device(device: str) -> str:
    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError) as error:
        raise Error(f"the device {device!r} cannot be used: {error}") from None
    return device


def has_bfloat16(device: str) -> bool:
    """Whether the hardware supports it. Emulated bfloat16 is several times slower than float32."""
    if torch.device(device).type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    if torch.device(device).type != "cpu":
        return True
    with contextlib.suppress(OSError), open("/proc/cpuinfo") as processor:
        return "bf16" in processor.read()
    return False


def read_config(checkpoint: Checkpoint, device: str, steps: int | None) -> Any:
    """Reads the config, and turns off what would make the policy random, stateful or slow to
    load."""
    overrides = [f"--device={device}"]
    try:
        config = PreTrainedConfig.from_pretrained(checkpoint.folder, cli_overrides=overrides)
    except DraccusException as error:
        raise Error(f"this LeRobot cannot read {checkpoint.folder}/config.json: {error}") from None
    for setting, value in {
        "compile_model": False,
        "rtc_config": None,
        "noise_scheduler_type": "DDIM",
        "pretrained_backbone_weights": None,  # the checkpoint's own replace them
    }.items():
        if hasattr(config, setting):
            setattr(config, setting, value)
    if (steps := checkpoint.steps(steps)) is not None:
        if not 1 <= steps <= getattr(config, "num_train_timesteps", 1000):
            raise Error(f"the policy cannot take {steps} steps")
        setattr(config, checkpoint.family.steps, steps)
    return config


def load(checkpoint: Checkpoint, config: Any, dtype: str) -> Loaded:
    """Loads the weights. "auto" keeps the checkpoint's precision if the device supports it."""
    if dtype not in DTYPES:
        raise Error(f"the dtype must be one of {', '.join(DTYPES)}, not {dtype!r}")
    if dtype == "bfloat16":
        config.dtype = torch.bfloat16
    try:
        policy = _load_weights(checkpoint, config)
    except (RuntimeError, UserWarning, SafetensorError) as error:
        raise Error(f"cannot load {checkpoint.folder}: {str(error)[:500]}") from error
    half_weights = any(p.dtype in (torch.bfloat16, torch.float16) for p in policy.parameters())
    own_autocast = getattr(config, "use_bf16", False)
    half = half_weights or own_autocast or dtype == "bfloat16"
    if dtype == "float32" or not half or (dtype == "auto" and not has_bfloat16(config.device)):
        config.use_bf16 = False
        return Loaded(policy.float().to(config.device).eval(), "float32", False, half)
    autocast = own_autocast or not half_weights
    return Loaded(policy.to(config.device).eval(), "bfloat16", autocast, half)


def _load_weights(checkpoint: Checkpoint, config: Any) -> Any:
    # When π0's weights do not load, LeRobot only prints that, and goes on with random ones.
    weights = checkpoint.base or checkpoint.folder
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        policy = get_policy_class(config.type).from_pretrained(weights, config=config, strict=True)
    _, failed, cause = printed.getvalue().partition("Could not load state dict")
    if failed:
        raise Error(f"{weights}: {failed.lower()}{' '.join(cause.split())[:300]}")
    if checkpoint.base is None:
        return policy
    from peft import PeftModel

    with warnings.catch_warnings():
        warnings.filterwarnings("error", message=".*missing adapter keys")
        return PeftModel.from_pretrained(policy, str(checkpoint.folder)).get_base_model()

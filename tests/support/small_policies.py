"""LeRobot's own Diffusion Policy, multi-task DiT and GR00T classes at a small size, trained on the
task of small_vla.py, and a way to run any checkpoint with nothing of nudge's."""

import json
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import torchvision
import transformers
from lerobot.configs import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.policies.groot import groot_n1_7
from torch import Tensor, nn

import nudge
from nudge.worker.cli import main
from tests.support import small_vla
from tests.support.small_vla import CAMERA, INSTRUCTION, SIDE, WIDTH, WORDS

STATE = "observation.state"
_HISTORY = {"horizon": 16, "n_action_steps": 8}
_TEXT = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1}


def _small_resnet(weights: None) -> nn.Module:
    """Diffusion Policy takes any of torchvision's by name, and drops its last two layers."""
    layers = (nn.Conv2d(3, 16, 4, 4), nn.ReLU(), nn.Conv2d(16, 16, 2, 2))
    return nn.Sequential(*layers, nn.Identity(), nn.Identity())


torchvision.models.resnet_small = _small_resnet


def _diffusion() -> Any:
    return small_vla.policy_config(
        "diffusion",
        **_HISTORY,
        vision_backbone="resnet_small",
        pretrained_backbone_weights=None,
        spatial_softmax_num_keypoints=8,
        down_dims=(32, 64),
        kernel_size=3,
        diffusion_step_embed_dim=32,
    )


def _dit(folder: Path, objective: str) -> Any:
    text = {**_TEXT, "num_attention_heads": 2, "vocab_size": len(WORDS), "eos_token_id": 2}
    sizes = transformers.CLIPConfig(text_config=text, vision_config=small_vla.VISION)
    transformers.CLIPModel(sizes).save_pretrained(folder / "clip")
    small_vla.word_tokenizer().save_pretrained(folder / "clip")
    return small_vla.policy_config(
        "multi_task_dit",
        **_HISTORY,
        objective=objective,
        num_integration_steps=20,
        hidden_dim=WIDTH,
        num_layers=2,
        num_heads=4,
        dropout=0.0,
        timestep_embed_dim=32,
        vision_encoder_name=str(folder / "clip"),
        text_encoder_name=str(folder / "clip"),
        image_crop_shape=None,
        tokenizer_max_length=8,
    )


def _groot(folder: Path, relative: bool) -> Any:
    """With what LeRobot would fetch by name: a Qwen3-VL's description, and a base model."""
    kinds = ("image", "video", "vision_start", "vision_end")
    tokenizer = small_vla.word_tokenizer(**{f"{kind}_token": f"<{kind}>" for kind in kinds})
    tokenizer.chat_template = (
        "{% for part in messages[0].content %}"
        "{{ '<vision_start><image><vision_end>' if part.type == 'image' else part.text }}"
        "{% endfor %}"
    )
    pixels = {"patch_size": 8, "size": {"shortest_edge": SIDE**2, "longest_edge": SIDE**2}}
    rope = {"rope_type": "default", "mrope_interleaved": True, "mrope_section": [4, 2, 2]}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 16}
    backbone = transformers.Qwen3VLConfig(
        **{f"{kind}_token_id": tokenizer.convert_tokens_to_ids(f"<{kind}>") for kind in kinds},
        text_config={**_TEXT, **heads, "vocab_size": len(tokenizer), "rope_scaling": rope},
        vision_config={
            "depth": 1,
            "deepstack_visual_indexes": [],
            "hidden_size": 32,
            "intermediate_size": 64,
            "num_heads": 2,
            "num_position_embeddings": 16,
            "out_hidden_size": 32,
            "patch_size": 8,
        },
    )
    images = (transformers.Qwen2VLImageProcessor(**pixels), transformers.Qwen3VLVideoProcessor())
    for part in (tokenizer, backbone, *images):
        part.save_pretrained(folder / "qwen")
    head = {"num_layers": 2, "num_attention_heads": 4, "attention_head_dim": 16, "dropout": 0.0}
    defaults = groot_n1_7.GR00T_N1_7_DEFAULTS
    sizes = groot_n1_7.GR00TN17Config(
        model_name=str(folder / "qwen"),
        dtype="float32",
        backbone_embedding_dim=32,
        hidden_size=WIDTH,
        input_embedding_dim=WIDTH,
        max_seq_len=64,
        max_num_embodiments=11,
        state_dropout_prob=0.0,
        diffusion_model_cfg={**defaults["diffusion_model_cfg"], **head, "output_dim": WIDTH},
        vl_self_attention_cfg={"num_layers": 0},
    )
    base = groot_n1_7.GR00TN17(sizes, load_backbone_weights=False)
    for layer in base.modules():  # their usual start is too small for so narrow a network
        if isinstance(layer, groot_n1_7.CategorySpecificLinear):
            nn.init.normal_(layer.W, std=layer.W.shape[1] ** -0.5)
    with torch.no_grad():
        base.action_head.action_encoder.W1.W[:, :7] *= 10  # or the padding drowns the actions
    base.save_pretrained(folder / "base")
    rows = 16 if relative else 40
    return small_vla.policy_config(
        "groot",
        base_model_path=str(folder / "base"),
        use_bf16=False,
        chunk_size=rows,
        n_action_steps=rows,
        use_relative_actions=relative,
        relative_exclude_joints=["gripper"],
    )


def _ends(rows: Tensor) -> dict[str, Tensor]:
    return {"min": rows.amin(0), "max": rows.amax(0), "mean": rows.mean(0), "std": rows.std(0)}


def train(kind: str, folder: Path, updates: int) -> list[float]:
    """As small_vla.train, for diffusion, dit_diffusion, dit_flow, groot and groot_relative."""
    torch.manual_seed(0)
    groot, relative = kind.startswith("groot"), kind == "groot_relative"
    if groot:
        config = _groot(folder, relative)
    elif kind == "diffusion":
        config = _diffusion()
    else:
        config = _dit(folder, "flow_matching" if kind == "dit_flow" else "diffusion")
    rows = config.chunk_size if groot else config.horizon
    states, _, actions = small_vla.demonstrations(256)
    known = {STATE: _ends(states), "action": _ends(actions[:, :rows].flatten(0, 1))}
    meta = SimpleNamespace(features=small_vla.FEATURES, stats=dict(known))
    if relative:  # GR00T then has statistics for each row
        actions[..., :6] -= states[:, None, :6]
        known["action"] = _ends(actions[:, :rows])
    known[CAMERA] = {"mean": torch.full((3, 1, 1), 0.5), "std": torch.full((3, 1, 1), 0.25)}
    processors = make_pre_post_processors(config, dataset_stats=known, dataset_meta=meta)
    for step in processors[0].steps:
        if hasattr(step, "image_target_size"):
            step.model_name, step.training = str(folder / "qwen"), False
            step.image_target_size = step.image_crop_size = [SIDE, SIDE]

    def batch() -> dict[str, Any]:
        states, images, actions = small_vla.demonstrations(8 if groot else 16)
        if not groot:
            states = torch.stack([states, actions[:, 0]], 1)
            images = torch.stack([images, images], 1)
        padding = torch.zeros(len(states), rows, dtype=torch.bool)
        return {
            STATE: states,
            CAMERA: images,
            "action": actions[:, :rows],
            "action_is_pad": padding,
        }

    return small_vla.fit(config, processors, batch, folder, updates)


def observations_with_history(count: int) -> list[nudge.Observation]:
    random = np.random.default_rng(0)
    step = 0.1 * small_vla.UNITS.numpy()
    return [
        nudge.Observation(random.normal(seen["state"], step), {"top": seen["top"]}, [seen])
        for seen in small_vla.observations(count)
    ]


def batches(observations: Sequence[Any], history: int) -> list[dict[str, Any]]:
    """The ticks, oldest first, as LeRobot takes them."""

    def parts(seen: Any) -> tuple[Any, bytes]:
        if isinstance(seen, nudge.Observation):
            return seen.state, bytes(seen.images["top"])  # type: ignore[arg-type]
        return seen["state"], seen["top"]

    ticks = [[(getattr(o, "history", ()) or [o])[0] for o in observations]] * history
    result = []
    for tick in (*ticks, observations):
        states, jpegs = zip(*map(parts, tick), strict=True)
        pixels = torch.tensor(np.stack([nudge.decode_jpeg(jpeg) for jpeg in jpegs]))
        state = torch.tensor(np.stack(states), dtype=torch.float32)
        images = pixels.permute(0, 3, 1, 2) / 255
        result.append({STATE: state, CAMERA: images, "task": [INSTRUCTION] * len(state)})
    return result


def lerobots_own(checkpoint: Path, bundle: nudge.Bundle) -> Callable[[Sequence[Any], Any], Any]:
    """From observations and noise to chunks. Only the bundle's sizes are taken from nudge."""
    spec, config = bundle.spec, PreTrainedConfig.from_pretrained(checkpoint)
    config.n_action_steps = spec.chunk_rows
    if hasattr(config, "noise_scheduler_type"):
        config.noise_scheduler_type, config.num_inference_steps = "DDIM", bundle.steps
    if config.use_peft:
        from lerobot.rollout.context import _load_pretrained_policy

        policy = _load_pretrained_policy(config).eval()
    else:
        policy = get_policy_class(config.type).from_pretrained(checkpoint, config=config)
    before, after = make_pre_post_processors(config, checkpoint)

    def predict(observations: Sequence[Any], noise: Any) -> Any:
        start = torch.tensor(np.roll(noise, spec.first_row, 1))
        *earlier, now = map(before, batches(observations, spec.history))
        if not earlier:
            return after(policy.predict_action_chunk(now, noise=start).float()).numpy()
        policy.reset()
        policy.select_action(earlier[0])
        policy.drop_queued_actions()
        rows = [policy.select_action(now, noise=start) for _ in range(spec.chunk_rows)]
        return after(torch.stack(rows, 1)).numpy()

    return predict


def bundled(checkpoint: Path, folder: Path, *flags: str) -> nudge.Bundle:
    assert main(["bundle", str(checkpoint), "--output", str(folder), "--traceback", *flags]) == 0
    return nudge.Bundle.read(folder)


def keys_of(bundle: nudge.Bundle) -> Any:
    return json.loads((bundle.folder / "policy.json").read_text())


def edit_json(file: Path, **changes: Any) -> None:
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def write_lora(base: Path, folder: Path) -> Path:
    """An adapter with random weights for the checkpoint `base`, saved as `lerobot-train` does."""
    config = PreTrainedConfig.from_pretrained(base)
    policy = get_policy_class(config.type).from_pretrained(base, config=config)
    torch.manual_seed(0)
    adapted = policy.wrap_with_peft(peft_cli_overrides={"r": 4, "init_type": False})
    shutil.copytree(base, folder, ignore=shutil.ignore_patterns("model.safetensors"))
    adapted.save_pretrained(folder)
    adapted.config.save_pretrained(folder)
    return folder

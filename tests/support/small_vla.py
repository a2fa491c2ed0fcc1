"""LeRobot's own SmolVLA, π0 and π0.5 classes at a small size, and a task to train them on.

A camera shows a square. Seven joints glide for 50 rows towards a pose that depends on its
colour, along a curve that is random for each joint, so the noise has something to choose.
"""

import importlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.policies.factory import get_policy_class, make_policy_config, make_pre_post_processors
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import Tensor

import nudge

KINDS = ("smolvla", "pi0", "pi05")
JOINTS = [*(f"joint_{i}" for i in range(6)), "gripper"]
CAMERA = "observation.images.top"
INSTRUCTION = "pose for the square"
SIDE, HORIZON, WIDTH = 32, 50, 64
FEATURES = {
    "observation.state": {"dtype": "float32", "names": JOINTS},
    "action": {"dtype": "float32", "names": JOINTS},
    CAMERA: {"dtype": "video"},
}

WORDS = ["<pad>", "<unk>", *INSTRUCTION.split(), *map(str, range(256))]
VISION = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "patch_size": 8,
    "image_size": SIDE,
}
UNITS = torch.tensor([30.0, 20, 40, 10, 5, 60, 0.5])  # degrees, and a gripper's opening
_HOME = torch.tensor([10.0, -45, 90, 0, 20, -30, 0.5])


def demonstrations(count: int) -> tuple[Tensor, Tensor, Tensor]:
    """States [count, 7], images [count, 3, SIDE, SIDE] from 0 to 1, and actions [count, 50, 7]."""
    colours = torch.rand(count, 3)
    images = torch.full((count, 3, SIDE, SIDE), 0.5)
    for image, colour in zip(images, colours, strict=True):
        y, x = torch.randint(0, SIDE - 24, (2,)).tolist()
        image[:, y : y + 24, x : x + 24] = colour[:, None, None]
    goal = torch.sin((2 * colours - 1) @ torch.arange(21.0).reshape(7, 3).T.cos())
    start = 0.5 * torch.randn(count, 1, 7)
    along = torch.linspace(0, 1, HORIZON)[:, None]
    path = start + along * (goal[:, None] - start) + 0.1 * torch.randn(count, HORIZON, 7)
    path += 0.4 * torch.randn(count, 1, 7) * torch.sin(along * torch.pi / 2)
    return _HOME + UNITS * start[:, 0], images, _HOME + UNITS * path


def observations(count: int) -> list[dict[str, Any]]:
    """The same ones at every call, as a robot gives them."""
    torch.manual_seed(1)
    states, images, _ = demonstrations(count)
    pixels = (255 * images).byte().permute(0, 2, 3, 1).numpy()
    return [{"state": s, "top": nudge.encode_jpeg(p)} for s, p in zip(states, pixels, strict=True)]


def shrink_gemma() -> None:
    """π0's sizes are constants in LeRobot's source, so any process that loads one replaces them."""

    def smaller(build: Callable[..., Any]) -> Callable[..., Any]:
        def build_small(config: Any) -> Any:
            getattr(config, "text_config", config).vocab_size = len(WORDS)
            if hasattr(config, "vision_config"):
                config.vision_config.update({**VISION, "projection_dim": WIDTH})
            return build(config=config)

        return build_small

    for kind in KINDS[1:]:
        module = vars(importlib.import_module(f"lerobot.policies.{kind}.modeling_{kind}"))
        sizes = module["GemmaConfig"](WIDTH, 2, 2 * WIDTH, 8, 1, 8)
        module["get_gemma_config"] = lambda _, sizes=sizes: sizes
        for name in ("PaliGemmaForConditionalGenerationWithPiGemma", "PiGemmaForCausalLM"):
            module[name] = smaller(module[name])


def word_tokenizer(**special: str) -> Any:
    """Its `special` tokens get the numbers after those of WORDS."""
    words = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="<pad>", extra_special_tokens=special
    )


def write_backbone(folder: Path) -> None:
    """What LeRobot would fetch by name: a tokenizer, and a SmolVLM with random weights."""
    tokenizer = word_tokenizer(fake_image_token="<unk>", global_image_token="<unk>")
    transformers.SmolVLMProcessor(
        transformers.SmolVLMImageProcessor(), tokenizer, transformers.SmolVLMVideoProcessor()
    ).save_pretrained(folder)
    text = {
        "model_type": "llama",
        "vocab_size": len(WORDS),
        "hidden_size": WIDTH,
        "intermediate_size": 2 * WIDTH,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 16,
    }
    sizes = transformers.SmolVLMConfig(
        text_config=text, vision_config=VISION, scale_factor=2, pad_token_id=0
    )
    transformers.SmolVLMForConditionalGeneration(sizes).save_pretrained(folder)


def _config(kind: str, backbone: Path, relative: bool) -> Any:
    settings: dict[str, Any] = {
        "text_tokenizer_name": str(backbone),
        "tokenizer_max_length": 18,
        "image_resolution": (SIDE, SIDE),
        "use_relative_actions": relative,
        "action_feature_names": JOINTS,
    }
    if kind == "smolvla":
        settings = {
            "vlm_model_name": str(backbone),
            "num_vlm_layers": 2,
            "expert_width_multiplier": 1.0,
            "resize_imgs_with_padding": (SIDE, SIDE),
            "train_expert_only": False,
        }
    return policy_config(kind, freeze_vision_encoder=True, **settings)


def policy_config(kind: str, **settings: Any) -> Any:
    return make_policy_config(
        kind,
        device="cpu",
        input_features={
            "observation.state": PolicyFeature(FeatureType.STATE, (7,)),
            CAMERA: PolicyFeature(FeatureType.VISUAL, (3, SIDE, SIDE)),
        },
        output_features={"action": PolicyFeature(FeatureType.ACTION, (7,))},
        **settings,
    )


def statistics(rows: Tensor) -> dict[str, Tensor]:
    low, high = rows.quantile(torch.tensor([0.01, 0.99]), dim=0)
    return {"mean": rows.mean(0), "std": rows.std(0), "q01": low, "q99": high}


def train(kind: str, folder: Path, updates: int, relative: bool = False) -> list[float]:
    """Writes `checkpoint` and its dataset's description into `folder`. Returns the losses."""
    torch.manual_seed(0)
    write_backbone(folder / "backbone")
    config = _config(kind, folder / "backbone", relative)
    states, _, actions = demonstrations(256)
    if relative:
        actions[..., :6] -= states[:, None, :6]
    known = {"observation.state": statistics(states), "action": statistics(actions.flatten(0, 1))}

    def batch() -> dict[str, Any]:
        states, images, actions = demonstrations(8)
        return {"observation.state": states, CAMERA: images, "action": actions}

    return fit(
        config, make_pre_post_processors(config, dataset_stats=known), batch, folder, updates
    )


def fit(
    config: Any,
    processors: Any,
    batch: Callable[[], dict[str, Any]],
    folder: Path,
    updates: int,
    prepare: Callable[[Any], object] = lambda policy: None,
    features: dict[str, Any] = FEATURES,
    rate: float = 3e-3,
) -> list[float]:
    policy = get_policy_class(config.type)(config).train()
    prepare(policy)
    optimizer = torch.optim.AdamW(policy.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, total_steps=updates)
    losses = []
    for _ in range(updates):
        rows = batch()
        loss, _ = policy(processors[0]({**rows, "task": [INSTRUCTION] * len(rows["action"])}))
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
    save(policy, processors, folder, features)
    return losses


def save(policy: Any, processors: Any, folder: Path, features: dict[str, Any] = FEATURES) -> None:
    for part in (policy, *processors):
        part.save_pretrained(folder / "checkpoint")

    (folder / "dataset/meta").mkdir(parents=True, exist_ok=True)
    (folder / "dataset/meta/info.json").write_text(json.dumps({"fps": 30, "features": features}))
    (folder / "checkpoint/train_config.json").write_text(
        json.dumps({"dataset": {"repo_id": "small/reach", "root": str(folder / "dataset")}})
    )


def use_bfloat16(checkpoint: Path) -> None:
    """SmolVLA runs in it whenever its backbone was loaded by name."""
    config = json.loads((checkpoint / "config.json").read_text())
    config |= {"load_vlm_weights": True} if config["type"] == "smolvla" else {"dtype": "bfloat16"}
    (checkpoint / "config.json").write_text(json.dumps(config))

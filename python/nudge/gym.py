"""Runs a Gymnasium environment as a robot. The gymnasium package itself is not needed."""

import contextlib
import copy
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from nudge import _native
from nudge.arguments import Floats, Outcome, as_floats, as_outcome
from nudge.error import Error
from nudge.executor import ChunkExecutor
from nudge.observation import ObservationLike, split
from nudge.robot import Robot
from nudge.runner import Runner

Info = Mapping[Any, Any]

# How Meta-World, Gymnasium-Robotics, hil-serl and gym-hil's success button report a success.
_SUCCESS_KEYS = ("success", "is_success", "succeed", "next.success")


class Environment(Protocol):
    def reset(self, *, seed: int | None = None) -> tuple[Any, Info]: ...
    def step(self, action: Any, /) -> tuple[Any, SupportsFloat, bool, bool, Info]: ...


@dataclass(frozen=True)
class EpisodeResult:
    """The result of `run_episode`.

    Attributes:
        outcome: "success", "failure" or "timeout".
        ticks: The number of environment steps.
        human_ticks: How many of those were takeover ticks.
        reward: The sum of the environment's rewards, whether or not they were learned from.
        version: The version that ran the episode.
    """

    outcome: Outcome
    ticks: int
    human_ticks: int
    reward: float
    version: int

    @property
    def unaided_success(self) -> bool:
        return _native.is_unaided_success(as_outcome(self.outcome), self.human_ticks)


def run_episode(
    env: Environment,
    robot: Robot,
    plan: Callable[[Any], ArrayLike] | Runner,
    *,
    observe: Callable[[Any], ObservationLike] | None = None,
    features: Callable[[Any], ArrayLike] | None = None,
    success: Callable[[Info], object] | None = None,
    use_reward: bool = False,
    real_time: bool = False,
    max_ticks: int | None = None,
    seed: int | None = None,
) -> EpisodeResult:
    """Resets `env`, runs one episode and reports it to the server. Each step is one tick.

    Actions are clipped to the action space and to the bundle's limits. A step is a takeover if its
    info has "intervene_action" (hil-serl), or a true "is_intervention" with a "teleop_action"
    (gym-hil). An episode that terminates without success is a failure, and one that is truncated is
    a time-out. A true "rerecord_episode" in the last info discards the episode. After an exception
    the episode is stored as aborted.

    Args:
        env: An environment with Gymnasium's `reset` and `step`.
        robot: The connection to the server.
        plan: A function that takes an observation, calls `robot.noise` and returns a chunk. Pass a
            `Runner` instead to simulate an inference delay.
        observe: Converts the environment's observation to nudge's. By default it is used as is.
        features: Computes the actor's input from nudge's observation. It is called only after a
            time-out. By default the state is used, if that is the actor's whole input.
        success: Decides from a step's info whether the task is done, which ends the episode. By
            default the keys "success", "is_success", "succeed" and "next.success" are read.
        use_reward: Whether to learn from the environment's reward, instead of 1 for a success.
        real_time: Whether to stamp ticks with the real clock, as hardware should. By default each
            step counts as 1 / control_hz seconds.
        max_ticks: Ends the episode as a time-out after this many steps.
        seed: Passed to `env.reset`.
    """
    spec = robot.spec
    low, high = _limits(env, robot)
    executor = ChunkExecutor(robot)
    if isinstance(plan, Runner) and plan.source is not robot:
        raise Error("the runner was made for another robot")
    if isinstance(plan, Runner) and plan.background:
        raise Error("an environment needs an action on every step; use delay=, not background=")

    def act(observation: Any, taken: bool = False) -> Floats | None:
        if isinstance(plan, Runner):
            return plan.act(observation, human=taken)
        if (request := executor.begin_tick(human=taken)) is not None:
            executor.accept(request, plan(observation))
        return executor.next_action()

    def seen(raw: Any) -> Any:  # a copy, since an environment may reuse its buffers
        return copy.deepcopy(observe(raw) if observe else raw)

    observation = seen(env.reset(seed=seed)[0])
    robot.begin_episode()
    human_ticks, total = 0, 0.0
    try:
        for ticks in itertools.count(1):
            # A takeover shows only after the step, so the policy must be ready on every tick.
            planned = act(observation)
            assert planned is not None
            raw, reward, terminated, truncated, info = env.step(planned.clip(low, high))
            taken = _takeover(info)
            if taken is not None:
                act(observation, taken=True)
                human_ticks += 1
            robot.step(
                observation,
                (planned if taken is None else _action(taken, planned)).clip(low, high),
                human=taken is not None,
                reward=reward if use_reward else 0,
                capture_ns=None if real_time else round((ticks - 1) * 1e9 / spec.control_hz),
            )
            observation = seen(raw)
            total += float(reward)
            won = bool(success(info)) if success else _succeeded(info)
            if won is None and terminated and not use_reward:
                raise Error(
                    f"the episode terminated, but its info has none of {list(_SUCCESS_KEYS)}; "
                    "give success=, or use_reward=True"
                )
            if won or terminated or truncated or (max_ticks is not None and ticks >= max_ticks):
                break

        # gym-hil sets `terminated` at a time limit too.
        true_end = terminated and not (truncated and "is_intervention" in info)
        outcome: Outcome = "success" if won else "failure" if true_end else "timeout"
        last = None
        if outcome == "timeout" and features:
            last = features(observation)
        elif outcome == "timeout" and not spec.cameras and spec.feature_size == spec.state_size:
            last = split(observation, (spec.state_size,))[0]
        robot.end_episode(
            outcome=outcome,
            reward=0 if use_reward else None,
            features=last,
            discard=bool(info.get("rerecord_episode")),
        )
    except BaseException:
        with contextlib.suppress(Error):  # the environment may have closed the robot
            robot.end_episode(outcome="aborted")
        raise
    return EpisodeResult(outcome, ticks, human_ticks, total, robot.status.version)


def _takeover(info: Info) -> Any:
    """The action that replaced the policy's, if one did."""
    if info.get("is_intervention", True) and "intervene_action" in info:  # hil-serl
        return info["intervene_action"]
    if not info.get("is_intervention"):  # gym-hil, which gives a `teleop_action` on every step
        return None
    if info.get("teleop_action") is None:
        raise Error("the info has is_intervention but no teleop_action to say what was sent")
    return info["teleop_action"]


def _action(taken: Any, planned: Floats) -> Floats:
    action = as_floats("the takeover's action", taken).ravel()
    if action.shape != planned.shape:
        raise Error(f"the takeover's action has {action.size} values, not {planned.size}")
    return action


def _succeeded(info: Info) -> bool | None:
    said = [bool(info[key]) for key in _SUCCESS_KEYS if key in info]
    return any(said) if said else None


def _limits(env: Environment, robot: Robot) -> tuple[Floats, Floats]:
    """Returns the tighter of the bundle's limits and the action space's bounds."""
    size = robot.spec.action_size
    low = np.array(robot.bundle.action_low or [-np.inf] * size, np.float32)
    high = np.array(robot.bundle.action_high or [np.inf] * size, np.float32)
    space: Any = getattr(env, "action_space", None)
    if not hasattr(space, "low"):
        return low, high
    if np.shape(space.low) != (size,):
        raise Error(f"the action space has shape {np.shape(space.low)} but the policy has {size}")
    return np.maximum(low, space.low, dtype=np.float32), np.minimum(
        high, space.high, dtype=np.float32
    )

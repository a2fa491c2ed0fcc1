"""`gym-hil`'s Franka scene, as the two published cube-lifting policies know it."""

from importlib.metadata import distribution

import mujoco
import numpy as np

from bench.learning.world import Floats, World

HOME = np.array([0, 0.195, 0, -2.43, 0, 2.62, 0.785])
WORKSPACE = ([0.2, -0.3, 0], [0.6, 0.3, 0.5])
CUBE_RANGE = ([0.25, -0.25], [0.55, 0.25])
METRES_PER_ACTION = 0.05
SUBSTEPS = 50
CLOSED = 255
STIFFNESS, JOINT_STIFFNESS = 200, 0.5  # both critically damped


class FrankaWorld(World):
    max_ticks = 300
    full_speed = 0.2

    def __init__(self) -> None:
        scene = distribution("gym-hil").locate_file("gym_hil/assets/scene.xml")
        model = self._model = mujoco.MjModel.from_xml_path(str(scene))
        data = self._data = mujoco.MjData(model)
        self._site = model.site("pinch").id
        self._grip = data.actuator("fingers_actuator").ctrl
        self._cube, self._hand, self._speed = (
            data.sensor(name).data for name in ("block_pos", "2f85/pinch_pos", "2f85/pinch_vel")
        )
        self._rest_height = model.geom("block").size[2]
        self._jacobian, self._inertia = np.zeros((6, model.nv)), np.zeros((model.nv, model.nv))
        self.reset(0)

    def reset(self, layout: int) -> None:
        model, data = self._model, self._data
        mujoco.mj_resetData(model, data)
        data.qpos[:7] = HOME
        place = np.random.default_rng(layout).uniform(*CUBE_RANGE)
        data.joint("block").qpos[:3] = (*place, self._rest_height)
        mujoco.mj_forward(model, data)
        data.mocap_pos[0] = self._hand

    def step(self, action: Floats) -> bool:
        goal = self._data.mocap_pos[0]
        goal[:] = np.clip(goal + METRES_PER_ACTION * action[:3], *WORKSPACE)
        self._grip[:] = np.clip(self._grip + CLOSED * action[3], 0, CLOSED)
        for _ in range(SUBSTEPS):
            self._data.ctrl[:7] = self._torques()
            mujoco.mj_step(self._model, self._data)
        near = np.exp(-20 * np.linalg.norm(self._cube - self._hand))
        return bool(0.3 * near + 0.7 * min((self._cube[2] - self._rest_height) / 0.2, 1) > 0.9)

    def _torques(self) -> Floats:
        """Operational-space control with the scene's own gains, which pulls the joints towards
        home in the null space."""
        model, data, error, now = self._model, self._data, np.empty(6), np.empty(4)
        mujoco.mj_jacSite(model, data, self._jacobian[:3], self._jacobian[3:], self._site)
        mujoco.mj_fullM(model, self._inertia, data.qM)
        mujoco.mju_mat2Quat(now, data.site_xmat[self._site])
        mujoco.mju_subQuat(error[3:], data.mocap_quat[0], now)
        error[3:] = data.site_xmat[self._site].reshape(3, 3) @ error[3:]
        error[:3] = data.mocap_pos[0] - data.site_xpos[self._site]
        jacobian, speed = self._jacobian[:, :7], data.qvel[:7]
        wanted = STIFFNESS * error - 2 * STIFFNESS**0.5 * (jacobian @ speed)
        homing = JOINT_STIFFNESS * (HOME - data.qpos[:7]) - 2 * JOINT_STIFFNESS**0.5 * speed
        reach = jacobian @ np.linalg.inv(self._inertia[:7, :7])
        mobility, rest = reach @ jacobian.T, wanted - reach @ homing
        if abs(np.linalg.det(mobility)) >= 1e-2:
            force = np.linalg.solve(mobility, rest)
        else:
            force = np.linalg.pinv(mobility, rcond=1e-2) @ rest
        torques: Floats = force @ jacobian + homing + data.qfrc_bias[:7]
        return torques

    @property
    def state(self) -> Floats:
        parts = [self._cube, self._grip / CLOSED, self._hand, self._speed]
        return np.concatenate(parts, dtype=np.float32)

    def expert(self) -> Floats:
        """Comes down on the cube in a cone, closes the gripper there, and lifts."""
        gap, grip = self._cube - self._hand, float(self._grip[0]) / CLOSED
        aside = float(np.linalg.norm(gap[:2]))
        around = aside < 0.015 and abs(gap[2]) < 0.012
        if around and grip > 0.9 and self._data.qvel[7] > -0.01:
            move = np.array([0, 0, 1.0])
        else:
            above = np.clip(3 * (aside - 0.008), 0, 0.1)
            move = 12 * (self._cube + np.array([0, 0, above]) - self._data.mocap_pos[0])
        move *= self.full_speed / max(self.full_speed, float(np.abs(move).max()))
        return np.array([*move, around - grip], np.float32)

    @property
    def hand(self) -> Floats:
        return np.array(self._hand, np.float32)

    @property
    def target(self) -> Floats:
        return np.array(self._cube, np.float32)

"""A scene camera and a wrist camera for Meta-World, at about 1,000 frames a second on a CPU."""

import atexit
import io
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench.learning.policies import CAMERAS, SIDE
from bench.learning.world import Floats

HIDDEN = 5  # a group of geoms that is not drawn

# Where each camera looks (the wrist's relative to the hand), its distance, azimuth and elevation.
POSES = np.array([[0, 0.68, 0.08, 0.55, 160, -45], [0, 0.01, -0.07, 0.24, 180, -55]])

# What a `camera_move` of 1 adds to those, and an `appearance` of 1 to the lights and the table.
KNOCK = np.array([[0.02, 0.04, 0, 0, 8, 4], [0.01, 0.02, 0, 0, 6, -3]])
LIGHT_CHANGE = np.array([-0.3, -0.5, -0.6])
TABLE_CHANGE = np.array([-0.6, 0.3, 0.6])


class Cameras:
    def __init__(self, model: Any, data: Any) -> None:
        self._model, self._data = model, data
        quality = model.vis.quality
        quality.offsamples = quality.shadowsize = 0
        quality.numslices, quality.numstacks, quality.numquads = 10, 6, 1
        model.vis.global_.fovy = 60
        # The arm's links and the table's legs have most of the triangles.
        hand, bodies = model.body("hand").id, model.geom_bodyid
        links = (model.body_rootid[bodies] == model.body_rootid[hand]) & (bodies < hand)
        legs = (model.geom_type == mujoco.mjtGeom.mjGEOM_MESH) & (model.geom_pos[:, 2] < -0.3)
        model.geom_group[links | legs] = HIDDEN
        self._renderer = mujoco.Renderer(model, SIDE, SIDE)
        atexit.register(self._renderer.close)  # while EGL is still loaded
        for flag in ("SHADOW", "REFLECTION", "SKYBOX", "HAZE"):
            self._renderer.scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{flag}")] = False
        self._camera = mujoco.MjvCamera()
        self._table = model.material("table_wood").rgba[:3]
        self._normal = model.light_diffuse.copy(), self._table.copy()

    def apply(self, move: float, appearance: float) -> None:
        self._poses = POSES + move * KNOCK
        light, table = self._normal
        self._model.light_diffuse[:] = (light * (1 + appearance * LIGHT_CHANGE)).clip(0)
        self._table[:] = (table * (1 + appearance * TABLE_CHANGE)).clip(0)

    def capture(self, hand: Floats) -> tuple[dict[str, bytes], NDArray[np.uint8]]:
        """The cameras give JPEGs, as USB cameras do, so every method sees the same pixels."""
        jpegs, pixels, camera = {}, [], self._camera
        for name, pose, origin in zip(CAMERAS, self._poses, (0 * hand, hand), strict=True):
            camera.lookat[:] = origin + pose[:3]
            camera.distance, camera.azimuth, camera.elevation = pose[3:]
            self._renderer.update_scene(self._data, camera)
            file = io.BytesIO()
            Image.fromarray(self._renderer.render()).save(file, "JPEG", quality=90, subsampling=0)
            jpegs[name] = file.getvalue()
            pixels.append(np.asarray(Image.open(file)))
        return jpegs, np.stack(pixels)

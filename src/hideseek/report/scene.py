"""A recorded episode in MuJoCo's own 3-D graphics: a video file, or the interactive viewer. Both need OpenGL."""

import time
from collections.abc import Iterator
from pathlib import Path

import mujoco
import numpy as np
from matplotlib.colors import to_rgba
from PIL import Image

from hideseek.core.errors import InputError
from hideseek.core.serialization import write_atomically
from hideseek.envs.wrappers.recorder import Episodes
from hideseek.layouts.dimensions import FLOOR_M, INNER_WALL_HEIGHT_M, STEP_S
from hideseek.layouts.records import NO_INDEX, Layouts, Slots
from hideseek.layouts.samplers import StoredLayoutSampler
from hideseek.report.colours import COLOURS
from hideseek.sim.backends.mujoco_cpu import MujocoCpuBackend
from hideseek.sim.model import RAY_TRANSPARENT_GROUP
from hideseek.sim.simulator import Simulator

WIDTH, HEIGHT = 480, 360
FRAME_S = STEP_S / 0.75  # real time is too fast to follow
LOCKED_TINT = 0.5  # a locked object takes its team's colour, this much paler
NO_GL_HINT = "on a machine without a display, install OSMesa and set MUJOCO_GL=osmesa"


def write_video(episodes: list[Episodes], path: Path) -> None:
    """Render `episodes` to an animated image. Raises an InputError if OpenGL is unavailable."""
    scene, images = _Scene(episodes), []
    try:
        renderer = mujoco.Renderer(scene.model, HEIGHT, WIDTH)
    except mujoco.FatalError as error:
        raise InputError(f"a video needs OpenGL ({error}); {NO_GL_HINT}") from None
    with renderer:
        for _ in scene.iterate_frames():
            renderer.update_scene(scene.data, _aim_camera(mujoco.MjvCamera()))
            images.append(Image.fromarray(renderer.render()))
    with write_atomically(path) as temporary_path:
        images[0].save(temporary_path, save_all=True, append_images=images[1:], duration=1000 * FRAME_S, loop=0)


def show_in_viewer(episodes: list[Episodes]) -> None:
    """Loop the episodes until the window is closed."""
    import glfw
    from mujoco import viewer

    if not glfw.init():
        raise InputError("the viewer needs a display with OpenGL; leave out --viewer for a page that needs neither")
    scene = _Scene(episodes)
    with viewer.launch_passive(scene.model, scene.data, show_left_ui=False, show_right_ui=False) as window:
        _aim_camera(window.cam)
        while True:
            for _ in scene.iterate_frames():
                if not window.is_running():
                    return
                window.sync()
                time.sleep(FRAME_S)


class _Scene:
    def __init__(self, episodes: list[Episodes]) -> None:
        self._episodes, self._slots = episodes, Slots.from_config(episodes[0].game)
        game = episodes[0].game.model_copy(update={"physics": "exact"})
        no_layouts = StoredLayoutSampler(Layouts.empty(0, 0, 0))  # every state is loaded from a recording
        self._simulator = Simulator(game, no_layouts, worlds=1)
        assert isinstance(self._simulator.backend, MujocoCpuBackend)
        self._batch = self._simulator.backend.batch
        self.model = self._batch.get_model(0)
        self.data = mujoco.MjData(self.model)

    def iterate_frames(self) -> Iterator[None]:
        """Pose `model` and `data` for each frame in turn."""
        records = self._simulator.state.read_records().copy()
        for episode in self._episodes:
            records["walls"] = episode.walls
            records["walls"]["height"] = INNER_WALL_HEIGHT_M  # the outer walls would hide everything
            for bodies in episode.bodies[0]:
                records["bodies"] = bodies
                self._simulator.load_records(records)
                self._simulator.backend.write_inputs()
                self._batch.get_model(0, self.model)
                self.data.qpos = self._batch.qpos[0]
                self._set_colours(bodies)
                mujoco.mj_kinematics(self.model, self.data)
                yield

    def _set_colours(self, bodies: np.ndarray) -> None:
        model, names = self.model, self._slots.names
        model.geom_group[model.geom_group == RAY_TRANSPARENT_GROUP] = 0  # arms show which way an agent faces
        model.geom_rgba[:] = to_rgba("0.55")
        model.geom("floor").rgba = to_rgba(COLOURS["floor"])
        light = model.vis.headlight
        light.ambient[:], light.diffuse[:], light.specular[:] = 0.5, 0.6, 0.0
        for slot, (name, locker) in enumerate(zip(names, bodies["locked_by"], strict=True)):
            colour = np.array(to_rgba(COLOURS[name]))
            if locker != NO_INDEX:
                colour = LOCKED_TINT + (1 - LOCKED_TINT) * np.array(to_rgba(COLOURS[names[locker]]))
            model.geom_rgba[model.geom_bodyid == slot + 1] = colour


def _aim_camera(camera: mujoco.MjvCamera) -> mujoco.MjvCamera:
    camera.lookat = (FLOOR_M / 2, FLOOR_M / 2 - 0.35, 0)
    camera.distance, camera.azimuth, camera.elevation = 8.3, 90, -62
    return camera

import numpy as np
from evaluation.recorded_scene import RecordedScene
from scenes import act, body

from hideseek.report.scene import _Scene


def test_the_rendered_bodies_follow_the_recording():
    recorded = RecordedScene(hiders=[body(1, 1)], boxes=[body(2, 1)], episode_steps=6)
    recorded.run(6, act(x=5))
    scene = _Scene([recorded.episodes])
    positions = [scene.data.xpos[1:4, 0].copy() for _ in scene.iterate_frames()]
    np.testing.assert_allclose(positions, recorded.episodes.bodies["x"][0], atol=1e-5)

import json
import re

from evaluation.recorded_scene import RecordedScene
from scenes import EAST, act, body, wall

from hideseek.report.replay import build_replay


def test_a_replay_serialises_with_at_most_three_decimals():
    contents = {"hiders": [body(4.1, 1.3, EAST)], "walls": [wall(3, 3.1, 3, 5)], "food": [(1.1, 2.3)]}
    scene = RecordedScene(**contents, episode_steps=5)
    scene.run(5, act(x=3, turn=1))
    replay = build_replay(scene.episodes, "title", 0)
    assert not re.search(r"\.\d{4}", json.dumps(replay))
    assert (replay["bodies"][0]["half"], replay["food"]) == ([0.15, 0.15], [[1.1, 2.3]])

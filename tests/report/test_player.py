"""The replay page, driven in headless Chromium."""

import pytest
from browser import CHROMIUM, opened
from evaluation.recorded_scene import RecordedScene
from scenes import EAST, act, body, wall

from hideseek.report.page import render_player
from hideseek.report.replay import build_replay

pytestmark = [pytest.mark.skipif(not CHROMIUM, reason="needs Chromium"), pytest.mark.xdist_group("browser")]

HTML_TITLE = "</script><b>x</b>"
BLUE, RED, ORANGE, FLOOR = [0, 114, 178], [213, 94, 0], [230, 159, 0], [240, 240, 240]


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """A hider locks a cube at step 3. A seeker drops in behind a wall, and turns away from the hider at step 10."""
    scene = {"hiders": [body(4, 1, EAST)], "seekers": [body(1, 1, EAST, z=1.0)], "boxes": [body(4.45, 1)]}
    scene = RecordedScene(**scene, walls=[wall(3, 3.1, 3, 5)], preparation_steps=4, episode_steps=20)
    for step in range(1, 21):
        scene.step(act(lock=int(step >= 3)), act(turn=5 * (10 <= step < 14)))
    path = tmp_path_factory.mktemp("player") / "replay.html"
    path.write_text(render_player("test", [build_replay(scene.episodes, title, 0) for title in ("first", HTML_TITLE)]))

    with opened(path) as page:
        yield page


def seek_to_step(page, step):
    page.locator("[type=range]").fill(str(step))


def get_colour(page, x, y):
    read = (
        "([x, y]) => [...document.querySelector('canvas').getContext('2d').getImageData(x, y, 1, 1).data.slice(0, 3)]"
    )
    return page.evaluate(read, [(x + 0.1) / 6.2 * 900, (6.1 - y) / 6.2 * 900])


def test_it_plays_and_pauses(page):
    seek_to_step(page, 0)
    page.get_by_role("button", name="Play").click()
    page.wait_for_function("document.querySelector('[type=range]').value >= 2")
    page.get_by_role("button", name="Pause").click()
    stopped = page.locator("output").text_content()
    page.wait_for_timeout(400)
    assert page.locator("output").text_content() == stopped


def test_scrubbing_shows_who_is_seen(page):
    for step, state, between in (
        (2, "hiders prepare", FLOOR),
        (8, "a hider is seen", RED),
        (18, "hiders are hidden", FLOOR),
    ):
        seek_to_step(page, step)
        assert page.locator("output").text_content() == f"Step {step} of 20: {state}"
        assert get_colour(page, 3, 1) == between


def test_locks_height_and_cones_are_drawn(page):
    seek_to_step(page, 0)
    assert (get_colour(page, 4.45, 0.95), get_colour(page, 0.78, 1)) == (ORANGE, RED)
    seek_to_step(page, 8)
    assert (get_colour(page, 4.45, 0.95), get_colour(page, 0.78, 1)) == (BLUE, FLOOR)
    assert get_colour(page, 1.4, 1.3) != FLOOR
    page.get_by_label("sight cones").uncheck()
    assert get_colour(page, 1.4, 1.3) == FLOOR


def test_titles_stay_text(page):
    assert page.locator("option").all_text_contents()[1].startswith(HTML_TITLE)
    assert page.locator("b").count() == 0

"""Plays a policy on fresh worlds, and shows the episodes."""

import tempfile
import webbrowser
from pathlib import Path

from hideseek.core.errors import InputError
from hideseek.core.serialization import write_text
from hideseek.envs.hide_and_seek.env import build_game_spec
from hideseek.evaluation.evaluator import ANY_EPISODE, Evaluator
from hideseek.layouts.samplers import ProceduralLayoutSampler
from hideseek.results.policy_files import load_policy

SHIPPED = {path.stem: path for path in sorted((Path(__file__).parents[1] / "policies").glob("*.safetensors"))}
WORLDS = 128
PAGE_SUFFIX, VIDEO_SUFFIXES = ".html", (".gif", ".webp")


def watch_policy(source: str, count: int, seed: int, output: Path | None, viewer: bool) -> None:
    """Show `count` episodes of `source`, a shipped phase or a policy file: as a page, a video or in the viewer."""
    if source not in SHIPPED and not Path(source).is_file():
        raise InputError(f"there is no policy file {source!r}; the shipped phases are {', '.join(SHIPPED)}")
    if output and output.suffix.lower() not in (PAGE_SUFFIX, *VIDEO_SUFFIXES):
        raise InputError(f"--output must end in {PAGE_SUFFIX}, {' or '.join(VIDEO_SUFFIXES)}, not {output.name!r}")
    policy = load_policy(SHIPPED.get(source, Path(source)), build_game_spec)
    if policy.game.rooms:  # loading them would run whatever code the file names
        raise InputError(
            f"{source} was trained in rooms of its own ({policy.game.rooms}); its study's report has replays"
        )
    evaluator = Evaluator(policy.game, ProceduralLayoutSampler(policy.game.arena, seed).take(0, WORLDS), seed)
    evaluation = evaluator.evaluate_behaviours(policy.teams, policy.teams, example_count=count)
    episodes = evaluation.examples[source if source in SHIPPED else ANY_EPISODE]
    if source in SHIPPED:
        rate = evaluation.table[source].mean()
        print(f"{rate:.0%} of {WORLDS} fresh episodes show {source}; here are the first {len(episodes)}.")

    if output and output.suffix.lower() in VIDEO_SUFFIXES:
        from hideseek.report.scene import write_video

        write_video(episodes, output)
        print(f"The video is at {output.resolve()}")
    elif output or not viewer:
        from hideseek.report.page import render_player
        from hideseek.report.replay import build_replay

        page = output or Path(tempfile.mkdtemp(prefix="hideseek-")) / "replay.html"
        replays = [
            build_replay(episode, f"episode {index}", policy.env_steps) for index, episode in enumerate(episodes, 1)
        ]
        write_text(page, render_player(Path(source).stem.replace("_", " "), replays))
        print(f"The replay is at {page.resolve()}")
        if not output:
            webbrowser.open(page.as_uri())
    if viewer:
        from hideseek.report.scene import show_in_viewer

        show_in_viewer(episodes)

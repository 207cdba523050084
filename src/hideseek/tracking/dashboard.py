"""A study's W&B workspace and report."""

from pathlib import Path
from typing import NamedTuple

import wandb
import wandb_workspaces.reports.v2 as reports
import wandb_workspaces.workspaces as workspaces

from hideseek.config.jobs import JobContext
from hideseek.core.errors import InputError
from hideseek.evaluation.strategies import STRATEGIES
from hideseek.tracking.login import HOW_TO_LOG_IN, logged_in
from hideseek.tracking.mirror import STEP_METRIC


class Section(NamedTuple):
    about: str
    curves: dict[str, list[str]]  # each panel's title, and its metrics
    tables: tuple[str, ...] = ()
    media: tuple[str, ...] = ()


def _of_teams(metric: str) -> list[str]:
    return [f"{team}/{metric}" for team in ("hiders", "seekers", "explorers", "agent")]


SECTIONS = {
    "Emergence": Section(
        "The share of held-out episodes that show each strategy, and the teams' returns in training.",
        {name.replace("_", " "): [f"behaviour/{name}"] for name in STRATEGIES}
        | {f"{team}' return": [f"episode/{team}_return"] for team in ("hiders", "seekers")},
        tables=("phases", "cross_play"),
        media=("replays",),
    ),
    "Training health": Section(
        "PPO's diagnostics.",
        {name.replace("_", " "): _of_teams(name) for name in ("entropy", "approximate_kl", "clip_fraction")}
        | {"explained variance": ["critic/explained_variance"], "unstable episodes": ["unstable_episodes"]},
    ),
    "Self-play against intrinsic motivation": Section(
        "Each run in its own training worlds, at the end of an episode.",
        {
            "box movement (m)": ["episode/box_move_m"],
            "agent movement (m)": ["episode/agent_move_m"],
            "boxes locked": ["episode/boxes_locked"],
        },
    ),
    "Transfer": Section(
        "Each test and arm. An arm is named after the run that pretrained it.",
        {"return": ["episode/agent_return"], "counting: accuracy": ["probe/accuracy"]},
        tables=("transfer_scores",),
    ),
    "Speed": Section(
        "Wall-clock time in training, without start-up.",
        {"steps per second": ["time/steps_per_second"], "seconds so far": ["time/seconds"]},
    ),
}


def panels(section: Section) -> list[object]:
    curves = [
        reports.LinePlot(title=title, x=STEP_METRIC, y=list(metrics)) for title, metrics in section.curves.items()
    ]
    tables = [reports.WeavePanelSummaryTable(table_name=name) for name in section.tables]
    return [*curves, *tables, *(reports.MediaBrowser(media_keys=[name]) for name in section.media)]


def build(context: JobContext, entity: str) -> tuple[workspaces.Workspace, reports.Report]:
    """Seeds are averaged. An interrupted attempt is left out, since the next one holds its rows too."""
    where, title = {"entity": entity, "project": context.tracking.project}, f"hideseek {context.study}"
    shown = [workspaces.Metric("Group") == context.study, workspaces.Metric("State").isin(["finished", "running"])]
    workspace = workspaces.Workspace(
        name=title,
        sections=[workspaces.Section(name=name, panels=panels(each), is_open=True) for name, each in SECTIONS.items()],
        settings=workspaces.WorkspaceSettings(x_axis=STEP_METRIC, max_runs=50),
        runset_settings=workspaces.RunsetSettings(filters=shown, groupby=[workspaces.Config("arm")]),
        **where,
    )
    blocks = []
    for name, each in SECTIONS.items():
        runs = reports.Runset(name=context.study, filters=shown, groupby=["config.arm"], **where)
        blocks += [reports.H1(name), reports.P(each.about), reports.PanelGrid(runsets=[runs], panels=panels(each))]
    return workspace, reports.Report(title=title, blocks=blocks, **where)


def publish_dashboard(context: JobContext) -> None:
    if not logged_in():
        folder = Path(context.folder)
        print(
            f"The dashboard needs a W&B account. {HOW_TO_LOG_IN}\n"
            f"Without one, open {folder / 'report.html'}, or browse the runs with `wandb leet {folder / 'wandb'}`."
        )
        return
    try:
        for view in reversed(build(context, context.tracking.entity or wandb.Api().default_entity or "")):
            print(f"The {type(view).__name__.lower()} is at {view.save().url}")
    except (wandb.Error, ValueError) as error:
        raise InputError(f"W&B did not save the dashboard: {error}. If it has no runs yet, `sync` them first") from None

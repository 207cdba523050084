"""Running a study file."""

import sys
from pathlib import Path

from hideseek.config.files import workflow_root
from hideseek.config.overrides import hand_over, parse_settings
from hideseek.config.plan import Plan
from hideseek.core.errors import InputError

TARGETS = ("worlds", "train", "phases", "transfer", "figures", "report", "dashboard", "sync")


def find_study(given: str) -> Path:
    shipped = {path.stem: path for path in sorted((workflow_root() / "config").glob("*.yaml"))}
    if Path(given).is_file():
        return Path(given)
    if given in shipped:
        return shipped[given]
    raise InputError(f"there is no study file {given!r}; the shipped studies are {', '.join(shipped)}")


def checked_plan(given: str, settings: list[str]) -> Plan:
    """Also loads and steps what the study takes from its author's files, so that a fault stops it before any job."""
    plan = Plan.of([find_study(given)], parse_settings(settings))
    for task in dict.fromkeys(run.task for run in plan.tasks.values()):
        from hideseek.authoring.loading import load_task

        load_task(task, plan.sources)
    for game in dict.fromkeys(run.game for run in plan.games.values() if run.game.rooms or run.game.has_own_reward):
        from hideseek.authoring.own_game import try_game

        try_game(game, plan.sources)
    return plan


def find_profile(given: str) -> Path:
    for folder in (Path(given), workflow_root() / "workflow" / "profiles" / given):
        if (folder / "config.yaml").is_file():
            return folder.resolve()
    raise InputError(f"there is no profile {given!r}; give slurm, or a folder with a config.yaml")


def run_study(given: str, settings: list[str], target: str, options: list[str]) -> None:
    """`options` are Snakemake's."""
    if target not in TARGETS:
        raise InputError(f"unknown target {target!r}; the targets are {', '.join(TARGETS)}")
    plan = checked_plan(given, settings)
    if target == "transfer" and not plan.study.transfer:
        raise InputError(f"{find_study(given)} has no `transfer` section")
    # In this process, so that killing it leaves no Snakemake behind.
    from snakemake import cli

    dry_run = "--dry-run" in options
    sys.argv = ["snakemake", target, "--snakefile", str(workflow_root() / "Snakefile"), "--rerun-incomplete", *options]
    sys.argv += ["--config", hand_over(find_study(given), settings), *([] if dry_run else ["--quiet", "rules", "host"])]
    try:
        cli.main()
    except SystemExit as ended:
        if ended.code == 0 and target == "report" and not dry_run:
            print(f"The report is at {Path(plan.folder, 'report.html').resolve()}")
        raise

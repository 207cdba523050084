"""The `hideseek` command. Each subcommand imports what it needs, so that starting stays quick."""

import errno
import logging
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from hideseek.cli.jobs import app as jobs
from hideseek.cli.tuning import tune_process
from hideseek.core.errors import InputError

app = typer.Typer(
    help="Hide-and-seek self-play on MuJoCo.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(jobs, name="job", hidden=True)

StudyArgument = Annotated[str, typer.Argument(help="A study file, or the name of a shipped study.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", help="Override a setting, as in ppo.clip=0.1. May be repeated.")
]


@app.command()
def run(
    study: StudyArgument = "quick",
    settings: SetOption = None,
    target: Annotated[
        str, typer.Option(help="worlds, train, phases, transfer, figures, report, dashboard or sync.")
    ] = "report",
    cores: Annotated[int | None, typer.Option(min=1, help="All of them by default.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the jobs and run none.")] = False,
    forceall: Annotated[bool, typer.Option("--forceall", help="Rerun every job. Checkpoints are kept.")] = False,
    profile: Annotated[str | None, typer.Option(help="slurm, or the folder of a Snakemake profile.")] = None,
) -> None:
    """Run a study into results/<study>/, doing only what is missing or out of date."""
    from hideseek.cli.studies import find_profile, run_study

    options = [flag for flag, given in (("--dry-run", dry_run), ("--forceall", forceall)) if given]
    if profile:
        options += ["--workflow-profile", str(find_profile(profile))]
    if cores or not profile:
        options += ["--cores", str(cores or "all")]
    run_study(study, settings or [], target, options)


@app.command()
def train(
    study: StudyArgument,
    settings: SetOption = None,
    run: Annotated[str | None, typer.Option(help="Needed if the study has several.")] = None,
    seed: Annotated[int | None, typer.Option(help="Needed if the run has several.")] = None,
    ranks: Annotated[int, typer.Option(min=1, help="Processes to start on this machine, such as one per GPU.")] = 1,
) -> None:
    """Train one run and seed on several ranks, here or under torchrun. `hideseek run` takes it from there."""
    from hideseek.cli.rank_launcher import launch_ranks
    from hideseek.cli.ranks import require_divisible_shards, select_run, train_rank

    selected = select_run(study, settings or [], run, seed)
    if ranks == 1:
        train_rank(selected)
        return
    require_divisible_shards(selected, ranks)
    options = [f"--set={setting}" for setting in settings or []]
    options += [f"--{name}={value}" for name, value in selected.wildcards.items()]
    raise typer.Exit(launch_ranks(["train", *options, "--", study], ranks))


@app.command()
def watch(
    policy: Annotated[str, typer.Argument(help="A phase that we ship, such as shelter, or a policy file.")],
    episodes: Annotated[int, typer.Option(min=1, max=64, help="How many to show.")] = 5,
    seed: Annotated[int, typer.Option(min=0, help="Picks the worlds.")] = 0,
    output: Annotated[Path | None, typer.Option(help="Write an .html page, or a .gif or .webp video.")] = None,
    viewer: Annotated[bool, typer.Option("--viewer", help="Use MuJoCo's 3-D viewer.")] = False,
) -> None:
    """Watch trained agents on fresh worlds, in the browser by default."""
    from hideseek.cli.watch import watch_policy

    watch_policy(policy, episodes, seed, output, viewer)


@app.command()
def check(
    given: Annotated[
        str, typer.Argument(help="A study, FILE.ink, FILE.py, FILE.py:name or gymnasium:Name-v0.")
    ] = "quick",
    settings: SetOption = None,
) -> None:
    """Check a study, a task or an Inkling program. A study is printed with every default filled in."""
    from hideseek.cli import check

    check.check(given, settings)


@app.command()
def bench(
    parts: Annotated[
        list[str] | None,
        typer.Argument(
            help="Any of training, simulation, sizes, interfaces, tasks and gpu. By default all that can run."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")] = False,
    seconds: Annotated[float, typer.Option(min=0, help="The time for each main measurement.")] = 10.0,
    worlds: Annotated[int, typer.Option(min=1, help="Worlds in a batch.")] = 1024,
) -> None:
    """Measure simulation and training speed. Run it on an idle machine."""
    from hideseek.cli.bench.tables import print_benchmarks

    print_benchmarks(parts or [], as_json, seconds, worlds)


def main() -> None:
    tune_process()
    os.environ["MPLBACKEND"] = "agg"
    logger = logging.getLogger("hideseek")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    try:
        app(prog_name="hideseek")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        sys.exit("Error: the disk is full. Free some space and run again; training carries on from its checkpoint")

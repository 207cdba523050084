"""Which figures a study gets."""

from hideseek.config.files import REFERENCE_GAME
from hideseek.config.study import Study


def figures_of(study: Study) -> dict[str, list[str]]:
    """Each figure that the study has something for, and the runs that it shows."""
    if study.figures:
        return {name: list(runs) for name, runs in study.figures.items()}
    games, rivals, transfer = study.games, study.self_play, study.transfer
    batches = {run.ppo.steps_per_update // run.ppo.minibatches for run in rivals.values()}
    shown = {
        "phases": games,
        "beside_reference": [name for name, run in rivals.items() if run.game.name == REFERENCE_GAME],
        **dict.fromkeys(("returns", "object_use", "cross_play", "gains"), rivals),
        "batch_size": rivals if len(batches) > 1 else (),
        "ablations": rivals if len(batches) < len(rivals) else (),
        "intrinsic": games if len(rivals) < len(games) else (),
        "transfer_curves": transfer.pretrained if transfer else (),
        "transfer_by_phase": transfer.by_phase if transfer else (),
        "tasks": study.tasks,
        "training_health": study.runs,
    }
    return {name: list(runs) for name, runs in shown.items() if runs}

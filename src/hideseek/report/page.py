"""The study's report and the replay page: single HTML files that need no network."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from hideseek.config.files import REFERENCE_RUN, reference_folder
from hideseek.config.study import SETTINGS
from hideseek.config.transfer import HEADLINE_STATISTICS
from hideseek.evaluation.gains import OPPONENT
from hideseek.evaluation.medians import median_phases
from hideseek.evaluation.phases import ONSET_EVALUATIONS
from hideseek.evaluation.strategies import EXPLOITS
from hideseek.report.colours import COLOURS
from hideseek.report.replay import EXPLORING, LAST_POLICY
from hideseek.tracking.tables import Tables, gaps_as_none

Replays = list[dict[str, Any]]


def render_player(title: str, replays: Replays) -> str:
    return _render("watch.html", title=title, replays=replays, first_shown=[0])


def render_report(
    study: str, bank: str, tables: Tables, figures: list[Path], sheets: list[Path], replays: Replays
) -> str:
    runs, scores, transfer = (tables[name] for name in ("runs", "scores", "transfer_scores"))
    settings = [name for name in runs if name.partition(".")[0] in SETTINGS and runs[name].notna().any()]
    differing = [name for name in settings if runs[name].nunique(dropna=False) > 1]
    return _render(
        "report.html",
        study=study,
        bank=bank,
        scores=list(scores.itertuples()),
        transfer=[row for row in gaps_as_none(transfer).itertuples() if row.statistic in HEADLINE_STATISTICS],
        replays=[replay | {"title": f"{replay['run']}: {replay['title']}"} for replay in replays],
        first_shown=_side_by_side(replays),
        runs=gaps_as_none(runs).to_dict("records"),
        differing=differing,
        common={name: runs[name].iloc[0] for name in settings if name not in differing},
        figures=[_picture(path, path.with_suffix(".txt").read_text(encoding="utf-8")) for path in figures],
        sheets=[_picture(path, "") for path in sheets],
        reference=_reference_phases() if any(path.stem == "beside_reference" for path in figures) else [],
        **_game_findings(tables),
    )


def _side_by_side(replays: Replays) -> list[int]:
    """The replay that each player opens on: self-play beside exploration, if the study has both."""
    kinds = [(index, replay["run"], replay["title"]) for index, replay in enumerate(replays)]
    explorers = {run: index for index, run, kind in kinds if kind == EXPLORING}
    rivals = [index for index, run, kind in kinds if kind == LAST_POLICY and run not in explorers]
    return [*rivals[:1], min(explorers.values())] if explorers else [0]


def _reference_phases() -> list[Any]:
    phases = median_phases(Tables(reference_folder(), [REFERENCE_RUN])["phases"])
    return list(gaps_as_none(phases[phases["phase"].isin(("shelter", "ramp_use", "ramp_defence"))]).itertuples())


def _game_findings(tables: Tables) -> dict[str, Any]:
    gains, phases = tables["gains"], tables["phases"]
    evidence, behaviours = tables.own("evidence"), tables.own("behaviours")
    if phases.empty:
        return {"phases": []}
    evaluations = tables["behaviours"].groupby("run")["env_steps"].nunique()
    gains["clear"] = gains.get("gain_low", 0) > 0
    return {
        "opponent_of": OPPONENT,
        "gains": list(gains.itertuples()),
        "clear": int(gains["clear"].sum()),
        "phases": list(gaps_as_none(median_phases(phases)).itertuples()),
        "too_short": set(evaluations[evaluations <= ONSET_EVALUATIONS].index),
        "evidence": list(evidence.itertuples()),
        "episodes": behaviours["episodes"].sum(),
        "exploits": {name: round((behaviours[name] * behaviours["episodes"]).sum()) for name in EXPLOITS},
    }


def _render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hideseek.report"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return environment.get_template(template).render(colours=COLOURS, **values)


def _picture(path: Path, caption: str) -> dict[str, str]:
    title = path.stem.replace("_", " ").capitalize()
    return {"title": title, "caption": caption, "data": base64.b64encode(path.read_bytes()).decode()}

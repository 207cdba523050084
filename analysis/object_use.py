"""How far objects are moved, and how many are locked."""

from hideseek.report.figures import Drawing, binned, curves, run_script
from hideseek.tracking.tables import Tables

PANELS = {
    f"episode/{prefix}{statistic}": f"{title}, {moment}"
    for statistic, title in (
        ("box_move_m", "box movement (m)"),
        ("ramp_move_m", "ramp movement (m)"),
        ("boxes_locked", "boxes locked"),
        ("ramps_locked", "ramps locked"),
    )
    for prefix, moment in (("preparation_", "end of preparation"), ("", "end of episode"))
}
CAPTION = (
    "Movement is the largest straight-line displacement among the objects of a kind. Only hiders act during "
    "preparation, so a rise on the left is their doing."
)


def draw(tables: Tables) -> Drawing:
    lockable = tables["runs"]["game.lockable_ramps"].any()
    panels = {name: title for name, title in PANELS.items() if lockable or "ramps_locked" not in name}
    return curves(binned(tables["training"], panels), CAPTION)


if __name__ == "__main__":
    run_script(draw)

"""A picture of a bank's first worlds."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch, Polygon, Rectangle

from hideseek.core.serialization import write_atomically
from hideseek.layouts.banks import Bank
from hideseek.layouts.dimensions import FLOOR_M
from hideseek.layouts.records import Record, Slots
from hideseek.report.colours import COLOURS

COLUMNS, ROWS = 8, 3


def draw_contact_sheet(bank: Bank, path: Path) -> None:
    """Write a top view of the first COLUMNS * ROWS layouts of `bank` to `path`."""
    layout_count = min(len(bank.layouts), COLUMNS * ROWS)
    rows = -(-layout_count // COLUMNS)
    height = 0.8 + 1.35 * rows
    figure = Figure(figsize=(11, height))
    figure.subplots_adjust(0.01, 0.4 / height, 0.99, 1 - 0.4 / height, 0.04, 0.04)
    slots = Slots.from_config(bank.settings.arena)
    for world in range(layout_count):
        axes = figure.add_subplot(rows, COLUMNS, world + 1, xlim=(0, FLOOR_M), ylim=(0, FLOOR_M), aspect="equal")
        axes.set_axis_off()
        axes.add_patch(Rectangle((0, 0), FLOOR_M, FLOOR_M, color=COLOURS["floor"]))
        for wall in bank.layouts.walls[world]:
            _draw_shape(axes, "walls", wall)
        for kind, start in zip(slots.names, bank.layouts.starts[world], strict=True):
            _draw_shape(axes, kind, start)
        for pellet in bank.layouts.markers[world]:
            _draw_shape(axes, "food", pellet)
    settings = bank.settings
    figure.suptitle(
        f"{settings.arena.name}, {settings.split} bank: the first {layout_count} of {settings.size:,} worlds",
        y=1 - 0.1 / height,
    )
    legend = [Patch(color=COLOURS[name], label=name) for name in (*slots._fields, *["food"][: settings.arena.food])]
    figure.legend(handles=legend, loc="lower center", ncols=len(legend), frameon=False)
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, dpi=110)


def _draw_shape(axes: Axes, kind: str, shape: Record) -> None:
    if not shape["present"]:
        return
    x, y, half_x, half_y = (shape[name] for name in ("x", "y", "half_x", "half_y"))
    patch: Patch = Rectangle((x - half_x, y - half_y), 2 * half_x, 2 * half_y)
    if kind in ("hiders", "seekers"):
        patch = Circle((x, y), half_x)
    elif kind == "ramps":  # the point is the foot of the slope
        patch = Polygon([(x - half_x, y - half_y), (x + half_x, y - half_y), (x, y + half_y)])
    patch.set(facecolor=COLOURS[kind], linewidth=0)
    axes.add_patch(patch)

"""Episodes and time to each phase, by run."""

from hideseek.report.figures import Drawing, run_script
from hideseek.report.onsets import onsets
from hideseek.tracking.tables import Tables

CAPTION = "The table of runs gives the settings in which they differ."


def draw(tables: Tables) -> Drawing:
    names = tables["runs"]["run"].drop_duplicates()
    return onsets(tables, names.set_axis(names), "variant", CAPTION)


if __name__ == "__main__":
    run_script(draw)

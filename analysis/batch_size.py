"""Episodes and time to each phase, by batch size."""

from hideseek.report.figures import Drawing, run_script
from hideseek.report.onsets import onsets
from hideseek.tracking.tables import Tables

CAPTION = "A batch is the environment steps behind one gradient step."


def draw(tables: Tables) -> Drawing:
    runs = tables["runs"].drop_duplicates("run").set_index("run")
    sizes = (runs["ppo.worlds"] * runs["ppo.rollout_steps"] // runs["ppo.minibatches"]).sort_values()
    labels = sizes.map("{:,.0f}".format)
    return onsets(
        tables, labels.where(~sizes.duplicated(keep=False), labels + ", " + sizes.index), "batch size", CAPTION
    )


if __name__ == "__main__":
    run_script(draw)

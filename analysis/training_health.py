"""PPO's diagnostics."""

from hideseek.report.figures import Drawing, binned, curves, run_script
from hideseek.tracking.tables import Tables

OF_A_TEAM = {"entropy": "entropy (nats)", "approximate_kl": "approximate KL"}
OF_A_RUN = {"critic/explained_variance": "critic: explained variance", "time/steps_per_second": "steps per second"}
CAPTION = "Entropy is summed over an action's choices. KL is between the policy that acted and the one being trained."


def draw(tables: Tables) -> Drawing:
    training = tables["training"]
    teams = [name.removesuffix("/entropy") for name in training if name.endswith("/entropy")]
    panels = {f"{team}/{name}": f"{team}: {title}" for team in teams for name, title in OF_A_TEAM.items()}
    return curves(binned(training, panels | OF_A_RUN), CAPTION)


if __name__ == "__main__":
    run_script(draw)

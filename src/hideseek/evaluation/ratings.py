"""Skill ratings from cross-play."""

import choix
import numpy as np
import pandas as pd

ELO_PER_LOGIT = 400 / np.log(10)
PRIOR_WINS = 0.5  # for each side of each pairing, so that a team that never loses has a finite rating


def hider_wins(episodes: pd.DataFrame) -> dict[str, float]:
    """Hiders win an episode if they are seen for less than half of it. Exactly half is half a win."""
    seen = episodes["seen_share"].dropna()
    wins = (np.sign(0.5 - seen) + 1) / 2
    return {"episodes": len(seen), "hider_win_rate": wins.mean(), "hiders_return": episodes["hiders_return"].mean()}


def rate(cross_play: pd.DataFrame) -> pd.DataFrame:
    """Bradley-Terry ratings on the Elo scale, for each team at each checkpoint. Each team starts at zero."""
    rates, episodes = (
        cross_play.pivot(index="hiders_steps", columns="seekers_steps", values=name)
        for name in ("hider_win_rate", "episodes")
    )
    won, lost = (share.fillna(0).to_numpy() * episodes.to_numpy() + PRIOR_WINS for share in (rates, 1 - rates))
    count = len(rates)
    nothing = np.zeros((count, count))
    skill = choix.ilsr_pairwise_dense(np.block([[nothing, won], [lost.T, nothing]]), max_iter=10_000, tol=1e-6)
    return pd.concat(
        pd.DataFrame({"team": team, "env_steps": rates.index, "rating": (own - own[0]) * ELO_PER_LOGIT})
        for team, own in (("hiders", skill[:count]), ("seekers", skill[count:]))
    )

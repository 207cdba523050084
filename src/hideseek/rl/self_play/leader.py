"""Slowing the team that is ahead, so that the others can catch up."""

from hideseek.config.learning import PPOConfig


def choose_rate_scales(team_returns: dict[str, float], env_steps: int, config: PPOConfig) -> dict[str, float]:
    """Return `leader_rate` for the team with the best of `team_returns`, from `catch_up_after_steps` on."""
    if len(team_returns) < 2 or config.leader_rate == 1 or env_steps < config.catch_up_after_steps:
        return {}
    return {max(team_returns, key=team_returns.__getitem__): config.leader_rate}

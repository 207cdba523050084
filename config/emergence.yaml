# Tool use in the unchanged 2 v 2 quadrant game. docs/emergence.md has the results and how these settings were chosen.
game: quadrant
steps: 25M
seeds: [1, 2, 3]  # tuning used seed 0 only
ppo:
  worlds: 512
  passes: 2
  minibatches: 4
  trained_share: 0.5
  gae_lambda: 0.85
  past_opponent_share: 0.1
  catch_up_after_steps: 7M
  restart_share: 0.8
  leader_rate: 0.25
gpu:  # docs/clusters.md explains these
  steps: 160M
  ppo: {worlds: 16384, shards: 1, rollout_steps: 8, stagger: true, minibatches: 8, gae_lambda: 0.9,
        catch_up_after_steps: 22M}

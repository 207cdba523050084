# The five transfer tests: after hide-and-seek, after count-based exploration, and from scratch.
game: quadrant
steps: 25M
seeds: [1, 2, 3]
threads: 1
ppo:
  worlds: 512
  passes: 2
  minibatches: 4
  trained_share: 0.5
  gae_lambda: 0.85
  past_opponent_share: 0.1
runs:
  quadrant:  # hide-and-seek, as in emergence.yaml
    ppo: {catch_up_after_steps: 7M, restart_share: 0.8, leader_rate: 0.25}
  count-box-positions: {intrinsic: count_box_positions}
transfer:
  pretrained: [quadrant, count-box-positions]
  by_phase: [quadrant]
  steps: 5M
gpu:  # docs/clusters.md explains these
  steps: 160M
  ppo: {worlds: 16384, shards: 1, rollout_steps: 8, stagger: true, minibatches: 8, gae_lambda: 0.9}
  runs:
    quadrant: {ppo: {catch_up_after_steps: 22M}}

# The paper's four intrinsic rewards against self-play, in the quadrant.
game: quadrant
steps: 10M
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
  quadrant:  # self-play, as in emergence.yaml
    steps: 25M
    ppo: {catch_up_after_steps: 7M, restart_share: 0.8, leader_rate: 0.25}
  count-box-positions: {intrinsic: count_box_positions, steps: 25M}  # the rival of self-play in transfer.yaml
  count-box-motion: {intrinsic: count_box_motion}
  count-observation: {intrinsic: count_observation}
  rnd: {intrinsic: rnd}
gpu:  # docs/clusters.md explains these
  steps: 64M
  ppo: {worlds: 16384, shards: 1, rollout_steps: 8, stagger: true, minibatches: 8, gae_lambda: 0.9}
  runs:
    quadrant: {steps: 160M, ppo: {catch_up_after_steps: 22M}}
    count-box-positions: {steps: 160M}

# A variant of the quadrant game in which ramp defence emerges. docs/emergence.md lists its departures.
game: quadrant
seeds: [1, 2, 3]
ppo:
  worlds: 512
  passes: 2
  minibatches: 4
  trained_share: 0.5
  gae_lambda: 0.85
  past_opponent_share: 0.1
runs:
  quadrant:  # as in emergence.yaml
    steps: 25M
    ppo: {catch_up_after_steps: 7M, restart_share: 0.8, leader_rate: 0.25}
  lockable-ramp:
    continues: quadrant
    steps: 45M
    game: {lockable_ramps: true}
    ppo: {restart_share: 0.2, gae_lambda: 0.92}
gpu:  # docs/clusters.md explains these
  ppo: {worlds: 16384, shards: 1, rollout_steps: 8, stagger: true, minibatches: 8, gae_lambda: 0.9}
  runs:
    quadrant: {steps: 160M, ppo: {catch_up_after_steps: 22M}}
    lockable-ramp: {steps: 288M}

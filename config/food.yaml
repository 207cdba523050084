# Hiders also earn by eating, which they can do only while unseen.
steps: 20M
seeds: [1]
ppo:
  worlds: 512
  passes: 2
  minibatches: 4
  trained_share: 0.5
  gae_lambda: 0.85
  past_opponent_share: 0.1
runs:
  food: {game: {name: quadrant, food: 5}}
gpu:  # docs/clusters.md explains these
  steps: 128M
  ppo: {worlds: 16384, shards: 1, rollout_steps: 8, stagger: true, minibatches: 8, gae_lambda: 0.9}

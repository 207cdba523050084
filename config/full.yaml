# The full game, as far as two cores take it.
game: full
steps: 100M
seeds: [1]
ppo:
  worlds: 512
  passes: 2
  minibatches: 4
  trained_share: 0.5
  gae_lambda: 0.85
  past_opponent_share: 0.1
gpu:  # docs/clusters.md explains these
  steps: 1B
  ppo: {worlds: 16384, shards: 1, rollout_steps: 8, stagger: true, minibatches: 8, gae_lambda: 0.9}

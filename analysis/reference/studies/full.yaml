# The full game, as far as two cores take it.
game: full
steps: 50M
seeds: [1]
ppo:
  worlds: 512
  passes: 2
  minibatches: 4
  trained_share: 0.5
  gae_lambda: 0.85
  past_opponent_share: 0.1

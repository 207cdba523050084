# Seeds 2 and 3 of worlds-2048 were stopped at 15M steps, after their onsets.
# Episodes and time to shelter at three batch sizes.
game: quadrant
steps: 30M
seeds: [1, 2, 3]
ppo:
  passes: 2
  minibatches: 4
  trained_share: 0.5
  gae_lambda: 0.85
  past_opponent_share: 0.1
runs:
  worlds-128: {steps: 5M, ppo: {worlds: 128}}
  worlds-512: {steps: 7M, ppo: {worlds: 512}}
  worlds-2048: {steps: 17M, ppo: {worlds: 2048}}

# What `make run` runs: every stage at small size, long enough for each team to beat its untrained self.
game: quadrant
steps: 1.6M  # within five minutes on two cores, even without bfloat16
seeds: [0]
ppo: {trained_share: 0.5}
threads: 1  # the two runs and their tests go side by side
phases: {episodes: 256, cross_play_checkpoints: 3}
runs:
  quadrant: {}
  counts: {intrinsic: count_box_positions}
transfer:
  tests: [counting, lock_and_return]
  pretrained: [quadrant, counts]
  by_phase: [quadrant]
  steps: 60k
  ppo: {worlds: 64, shards: 1}

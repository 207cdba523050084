# The full game at the paper's own settings. It needs a cluster: the paper's last phase began after 110B steps.
game: {name: full, physics: exact}
steps: 120B
seeds: [1, 2, 3]
threads: 50
banks: {train: 1048576}
policy: paper
ppo:
  worlds: 5000  # with four agents on average, the paper's buffer of 320,000 chunks
  shards: 50
  rollout_steps: 160
  chunk_steps: 10
  minibatches: 5  # of 64,000 chunks
  passes: 12  # 60 gradient steps an update
  discount: 0.998
  gae_lambda: 0.95
  clip: 0.2
  entropy: 0.01
  optimiser: adam
  adam_rate: 3e-4
  weight_decay: 1e-6
  gradient_clip: 5
  past_opponent_share: 0.05
gpu:  # docs/clusters.md explains these
  ppo: {shards: 1}

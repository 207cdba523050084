# One change at a time from the settings with which shelter and ramp use emerge.
# Restarts are chosen by what the critic sees, so after 7M steps the masked critic also changes which states restart.
game: quadrant
steps: 20M
seeds: [1]
threads: 1  # two runs side by side get more done than one on two threads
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
runs:
  baseline: {}
  masked-critic: {policy: {critic: masked}}
  attention: {policy: {encoder: attention}}
  fixed-door: {game: {rooms: "tasks/fixed_door.py:rooms"}}
gpu:  # docs/clusters.md explains these
  steps: 128M
  ppo: {worlds: 16384, shards: 1, rollout_steps: 8, stagger: true, minibatches: 8, gae_lambda: 0.9,
        catch_up_after_steps: 22M}

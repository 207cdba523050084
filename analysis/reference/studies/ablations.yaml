# One change at a time from the settings with which shelter and ramp use emerge.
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
  masked-critic: {policy: {critic: masked}}
  attention: {policy: {encoder: attention}}
  fixed-door: {game: {rooms: "tasks/fixed_door.py:rooms"}}

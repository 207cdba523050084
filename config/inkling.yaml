# The three Inkling examples. Each program says when its own training stops.
threads: 1
runs:
  cartpole-reward:
    task: {simulator: tasks/cartpole.py:batched, inkling: tasks/cartpole_reward.ink}
  cartpole-goals:
    task: {simulator: tasks/cartpole.py:batched, inkling: tasks/cartpole_goals.ink}
  fetch-box:
    task: {simulator: mujoco, inkling: tasks/fetch_box.ink}
    ppo: {worlds: 256, rollout_steps: 32, passes: 2, discount: 0.97}

# Cart-pole from a step and a reset function.
task:
  simulator: tasks/cartpole.py:plain
  episode_steps: 500
steps: 150k
# Once the pole is balanced the advantages are mostly noise. With the defaults, the last updates can undo the skill.
ppo: {muon_rate: 0.002, gae_lambda: 0.97}

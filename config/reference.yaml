# Redraws our own results from the tables that ship with the project, with no training.
stored_tables: ../analysis/reference
figures:
  phases: [quadrant, lockable-ramp, food, full]
  returns: [quadrant, lockable-ramp, food, full]
  object_use: [quadrant, lockable-ramp, full]
  cross_play: [quadrant, lockable-ramp, full]
  gains: [quadrant, lockable-ramp]
  batch_size: [worlds-128, worlds-512, worlds-2048]
  ablations: [masked-critic, attention, fixed-door]
  intrinsic: [quadrant, count-box-positions, count-box-motion, count-observation, rnd]
  transfer_curves: [quadrant, count-box-positions]
  transfer_by_phase: [quadrant]
  training_health: [quadrant, lockable-ramp]

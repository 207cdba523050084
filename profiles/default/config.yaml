cores: all
# A killed job carries on from its checkpoint.
rerun-incomplete: true
# Jobs here are few and long, so a solver would only add start-up time.
scheduler: greedy
# Runs that shared a GPU would each be slower, and their minutes would not compare.
resources: {gpu_slots: 1}

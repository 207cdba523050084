# hideseek run STUDY --profile slurm. To set a partition, an account or GPUs, copy this folder and name the copy.
executor: slurm
jobs: 100
cores: 1024  # only caps a job's threads
rerun-incomplete: true
scheduler: greedy
keep-going: true
# A job that reaches its time limit is submitted again, and carries on from its checkpoint.
retries: 10
latency-wait: 60
default-resources:
  runtime: 240
  mem_mb: 4000

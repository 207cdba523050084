name: hideseek
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pytorch-cpu=2.13
  - numba
  - pandas
  - scipy
  - seaborn
  # MuJoCo 4.2, Snakemake and wandb 0.32 are not on conda-forge, so pip brings them with the project.
  - pip:
      - -e .

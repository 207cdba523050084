"""Metric files and W&B runs. The only package that imports wandb."""

import os

# wandb reads it at import. Without it even an offline run reports to W&B's error service.
os.environ["WANDB_ERROR_REPORTING"] = "false"

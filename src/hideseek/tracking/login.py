"""Whether the user has logged in to W&B. Finding out neither prompts nor sends a request."""

import sys

import wandb
from wandb.sdk.lib import wbauth

HOW_TO_LOG_IN = "Run `wandb login`, or set WANDB_API_KEY, and try again."


def logged_in() -> bool:
    # Private, but the one way to find a key without sending a request.
    try:
        host = wandb.setup().settings.base_url
        return bool(wbauth.authenticate_session(host=host, source="hideseek", prompt=False, update_session=False))
    except wandb.Error as error:
        print(f"The W&B login cannot be used: {error}", file=sys.stderr)
        return False

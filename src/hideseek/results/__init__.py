"""Policy files and checkpoints."""

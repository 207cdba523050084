"""What `hideseek bench` measures, and how it prints it."""

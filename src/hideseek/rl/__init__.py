"""The learner: PPO with self-play, for any `core.vector_env.VectorEnv` on the CPU or CUDA."""

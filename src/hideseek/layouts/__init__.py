"""Initial states of episodes: wall generation, body placement, validation and banks. Runs on the host.

Only `jit`, `rooms`, `placement` and `validation` import Numba or SciPy, so that loading a bank starts quickly.
"""

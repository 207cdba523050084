"""Versions of what stored results depend on.

A format version says how to read a file. A behaviour version says whether two results are comparable:
raising one reruns the jobs that depend on it, and no checkpoint is resumed across it.
"""

FORMATS = {"bank": 1, "policy": 1, "checkpoint": 1, "results": 1, "replays": 1}

LAYOUTS = 2
PHYSICS = 1
OBSERVATIONS = 1
TASKS = 2  # how users' tasks are stepped and rewarded
TRANSFER_TESTS = 1
LEARNER = 1
EVALUATION = 1
DETECTOR = 1
SUMMARIES = 2  # tables, figures and report

"""The quadrant's room with one door, in the same place in every episode."""


def rooms() -> list[tuple[float, float, float, float]]:
    return [(3.1, 0.15, 3.1, 3.05), (3.15, 3.1, 4.15, 3.1), (4.85, 3.1, 5.85, 3.1)]

"""The regions that goals refer to. Every bound belongs to its region, and may be an array over worlds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hideseek.core.arrays import Array
from hideseek.core.errors import InputError


def as_points(value: Any) -> Array:
    """(dimensions, worlds), or (dimensions, 1) if constant, from a number, an array or a list of those."""
    if isinstance(value, list | tuple):
        return np.array(np.broadcast_arrays(*(np.atleast_1d(each) for each in value)), float)
    return np.atleast_2d(np.asarray(value, float).T)


@dataclass(frozen=True)
class Intervals:
    low: Array  # (dimensions, worlds)
    high: Array

    def __post_init__(self) -> None:
        if not (self.low <= self.high).all():
            raise InputError("each interval of a region must run from a low bound to a high one")

    @property
    def dimensions(self) -> int:
        return len(self.low)

    def distance(self, points: Array) -> Array:
        """How far outside each point is, in units of the region's size."""
        return np.linalg.norm(np.maximum(np.maximum(self.low - points, points - self.high), 0) / self.unit(), axis=0)

    def unit(self) -> Array:
        """Half the width; for a half-line or a point the size of its bound, or 1 if that is 0."""
        bound = np.where(np.isfinite(self.high), self.high, self.low)
        half = (self.high - self.low) / 2
        unit = np.where(np.isfinite(half) & (half > 0), half, abs(bound))
        return np.where(np.isfinite(unit) & (unit > 0), unit, 1.0)


@dataclass(frozen=True)
class Ball:
    centre: Array  # (dimensions, worlds)
    radius: Array  # (worlds,)

    def __post_init__(self) -> None:
        if not ((self.radius >= 0).all() and np.isfinite(self.centre).all()):
            raise InputError("a sphere needs a finite centre and a radius of 0 or more")

    @property
    def dimensions(self) -> int:
        return len(self.centre)

    def distance(self, points: Array) -> Array:
        beyond = np.maximum(np.linalg.norm(points - self.centre, axis=0) - self.radius, 0)
        return beyond / np.where(self.radius > 0, self.radius, 1.0)


Region = Intervals | Ball


def Box(*intervals: Any) -> Region:
    """One [low, high] for each dimension."""
    if not intervals or any(not isinstance(each, list | tuple) or len(each) != 2 for each in intervals):
        raise InputError("Box takes one [low, high] for each dimension")
    return Intervals(as_points([low for low, _ in intervals]), as_points([high for _, high in intervals]))


def Range(low: Any, high: Any) -> Region:
    return Box([low, high])


def RangeAbove(low: Any) -> Region:
    return Box([low, np.inf])


def RangeBelow(high: Any) -> Region:
    return Box([-np.inf, high])


def Sphere(centre: Any, radius: Any) -> Region:
    return Ball(as_points(centre), np.asarray(radius, float))

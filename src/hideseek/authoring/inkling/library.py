"""Inkling's operators and its packages."""

from typing import Any, NamedTuple

import numpy as np

from hideseek.authoring import regions
from hideseek.authoring.inkling.tape import Scalar
from hideseek.authoring.inkling.types import ANY_NUMBER, NUMBER_TYPES, Text

ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "%": np.mod, "**": np.power}
COMPARISONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
MATH = {
    "Abs": np.absolute,
    "ArcCos": np.arccos,
    "ArcSin": np.arcsin,
    "ArcTan": np.arctan,
    "ArcTan2": np.arctan2,
    "Ceil": np.ceil,
    "Cos": np.cos,
    "Floor": np.floor,
    "Hypot": np.hypot,
    "Log": np.log,
    "Max": np.maximum,
    "Min": np.minimum,
    "Sin": np.sin,
    "Sqrt": np.sqrt,
    "Tan": np.tan,
}


class Package(NamedTuple):
    name: str
    members: dict[str, Any]


class RegionMaker(NamedTuple):
    build: Any
    usage: str


PACKAGES = {
    "Math": Package("Math", MATH | {"E": Scalar.of(np.e), "Pi": Scalar.of(np.pi)}),
    "Number": Package("Number", NUMBER_TYPES),
    "Goal": Package(
        "Goal",
        {
            "Range": RegionMaker(regions.Range, "Goal.Range(low, high)"),
            "RangeAbove": RegionMaker(regions.RangeAbove, "Goal.RangeAbove(low)"),
            "RangeBelow": RegionMaker(regions.RangeBelow, "Goal.RangeBelow(high)"),
            "Box": RegionMaker(regions.Box, "Goal.Box([low, high], [low, high], ...)"),
            "Sphere": RegionMaker(regions.Sphere, "Goal.Sphere(centre, radius)"),
        },
    ),
    "Image": Package("Image", {}),
}
BUILT_IN = {"true": Scalar.of(True), "false": Scalar.of(False), "number": ANY_NUMBER, "string": Text()}

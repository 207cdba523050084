"""Settings of the MuJoCo world, and of the two hide-and-seek games in it."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from hideseek.config.base import BaseConfig, Count, Integer
from hideseek.config.sources import Reference, split_reference

MOST_OF_A_KIND = 16
MOST_PELLETS = 8
REWARDS = ("team", "individual", "team_mean")


def _as_range(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def _ordered(bounds: tuple[int, int]) -> tuple[int, int]:
    if bounds[0] > bounds[1]:
        raise ValueError("a range is [fewest, most]")
    return bounds


_Some = Annotated[Integer, Field(ge=1, le=MOST_OF_A_KIND)]
_Any = Annotated[Integer, Field(ge=0, le=MOST_OF_A_KIND)]
AgentRange = Annotated[tuple[_Some, _Some], BeforeValidator(_as_range), AfterValidator(_ordered)]
ObjectRange = Annotated[tuple[_Any, _Any], BeforeValidator(_as_range), AfterValidator(_ordered)]
_Doors = Annotated[Integer, Field(ge=1, le=2)]
DoorRange = Annotated[tuple[_Doors, _Doors], BeforeValidator(_as_range), AfterValidator(_ordered)]
ONE_OR_TWO = (1, 2)
Physics = Literal["fast", "exact"]
TestName = Literal["counting", "lock_and_return", "sequential_lock", "blueprint", "shelter_construction"]

PRESETS: dict[str, dict[str, Any]] = {
    "quadrant": {
        "hiders": 2,
        "seekers": 2,
        "boxes": 2,
        "elongated_boxes": 0,
        "ramps": 1,
        "lockable_ramps": False,
        "episode_steps": 80,
        "preparation_steps": 32,
    },
    "full": {
        "hiders": (1, 3),
        "seekers": (1, 3),
        "boxes": (3, 9),
        "elongated_boxes": (3, 9),
        "ramps": 2,
        "lockable_ramps": True,
        "episode_steps": 240,
        "preparation_steps": 96,
    },
}


class LayoutConfig(BaseConfig):
    """The settings that decide layouts. Each count is a range, drawn from per episode."""

    name: Literal["quadrant", "full", "room"] | TestName
    hiders: AgentRange
    seekers: ObjectRange
    boxes: ObjectRange
    elongated_boxes: ObjectRange  # how many of the boxes; never more than there are
    ramps: ObjectRange
    doors: DoorRange = ONE_OR_TWO  # of the quadrant's room
    rooms: Reference | None = None
    food: Annotated[Integer, Field(ge=0, le=MOST_PELLETS)] = 0  # pellets

    @model_validator(mode="after")
    def _has_the_quadrants_room(self) -> Self:
        if self.doors != ONE_OR_TWO and (self.name != "quadrant" or self.rooms):
            raise ValueError("doors is only for the quadrant's own room")
        return self

    @model_validator(mode="after")
    def _enough_boxes(self) -> Self:
        if self.elongated_boxes[0] > self.boxes[0]:
            raise ValueError(
                f"elongated_boxes asks for at least {self.elongated_boxes[0]}, "
                f"but boxes allows as few as {self.boxes[0]}"
            )
        return self


class SimConfig(LayoutConfig):
    physics: Physics = "fast"
    lockable_ramps: bool

    @property
    def arena(self) -> LayoutConfig:
        return LayoutConfig(**self.model_dump(include=set(LayoutConfig.model_fields)))

    @property
    def wall_friction(self) -> float:
        """The walls' coefficient of friction, as in the original."""
        return 1.0 if self.name == "full" else 0.01

    @property
    def has_pillar(self) -> bool:
        """Whether the first inner wall is a cylinder."""
        return self.name == "shelter_construction"


class SoloSimConfig(SimConfig):
    """One agent, in an empty room or in either game's arena."""

    name: Literal["quadrant", "full", "room"] = "room"
    hiders: tuple[Literal[1], Literal[1]] = (1, 1)
    seekers: tuple[Literal[0], Literal[0]] = (0, 0)
    boxes: ObjectRange = (1, 1)
    elongated_boxes: ObjectRange = (0, 0)
    ramps: ObjectRange = (0, 0)
    rooms: None = None
    food: Literal[0] = 0
    lockable_ramps: bool = True


class Game(SimConfig):
    name: Literal["quadrant", "full"]
    seekers: AgentRange
    reward: str = "team"
    episode_steps: Count
    preparation_steps: Annotated[Integer, Field(ge=0)]

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = {"name": given}
        if not isinstance(given, dict | None):
            return given
        given = {"name": "quadrant"} | (given or {})
        if str(given["name"]) not in PRESETS:
            raise ValueError(f"unknown game {given['name']!r}; the games are {' and '.join(PRESETS)}")
        return PRESETS[given["name"]] | given

    @model_validator(mode="after")
    def _time_to_seek(self) -> Self:
        if self.preparation_steps >= self.episode_steps:
            raise ValueError(
                f"preparation_steps ({self.preparation_steps}) must be fewer than episode_steps ({self.episode_steps})"
            )
        return self

    @field_validator("reward")
    @classmethod
    def _names_a_reward(cls, given: str) -> str:
        if ":" not in given and given not in REWARDS:
            raise ValueError(f"expected {', '.join(REWARDS)} or a function of your own, as file.py:function")
        return given if given in REWARDS else ":".join(split_reference(given))

    @property
    def has_own_reward(self) -> bool:
        return self.reward not in REWARDS

    def explored_by(self, agents: tuple[int, int]) -> "Game":
        """The same worlds and clock with explorers in the hiders' slots, and neither seekers nor food."""
        return self.model_copy(update={"hiders": agents, "seekers": (0, 0), "food": 0, "reward": "team"})


def references_of(arena: LayoutConfig) -> list[str]:
    """The user's own functions that it names."""
    own_reward = [arena.reward] if isinstance(arena, Game) and arena.has_own_reward else []
    return own_reward + ([arena.rooms] if arena.rooms else [])

"""Groups of features that several observations share, scaled by hand to about unit size."""

import warp as wp

from hideseek.envs.rules import Rules
from hideseek.layouts.dimensions import AGENT_RADIUS_M, FLOOR_M, OBJECT_HALF_M
from hideseek.layouts.records import AGENT
from hideseek.sim.geometry import compute_length
from hideseek.sim.state import Body

POSITION_UNIT_M = 2.0
HEIGHT_UNIT_M = 0.25
SPEED_UNIT_M_S = 4.0
SPIN_UNIT_RAD_S = 9.0
SIZE_UNIT_M = 0.5
MAX_FEATURE = 5.0  # agents can run far from an arena that has no outer walls


@wp.struct
class PoseFeatures:
    """A body's position and velocity along the world's axes."""

    x: float
    y: float
    height: float  # above its height at rest
    heading_cos: float  # the way an agent faces and a ramp rises
    heading_sin: float
    vx: float
    vy: float
    vz: float
    spin: float


@wp.struct
class RelationFeatures:
    """Where a point is from a viewer. The scale is finest close by, where precision matters."""

    toward_x: float
    toward_y: float
    nearness: float
    bearing_cos: float
    bearing_sin: float


@wp.struct
class SizeFeatures:
    """Half sizes beyond a cube's."""

    extra_half_x: float
    extra_half_y: float


@wp.struct
class ClockFeatures:
    """The time within the episode."""

    preparing: float
    preparation_clock: float
    episode_clock: float


@wp.struct
class MarkerFeatures:
    """A point on the floor, such as a pellet or a building site."""

    x: float
    y: float
    amount: float
    relation: RelationFeatures
    mask: float


@wp.func
def _clip_feature(value: float) -> float:
    return wp.clamp(value, -MAX_FEATURE, MAX_FEATURE)


@wp.func
def scale_position(metres: float) -> float:
    """Return the feature for an x or y coordinate."""
    return _clip_feature((metres - FLOOR_M / 2.0) / POSITION_UNIT_M)


@wp.func
def describe_pose(body: Body) -> PoseFeatures:
    """Return the body's `PoseFeatures`."""
    pose = PoseFeatures()
    pose.x = scale_position(body.x)
    pose.y = scale_position(body.y)
    pose.height = _clip_feature((body.z - wp.where(body.kind == AGENT, AGENT_RADIUS_M, OBJECT_HALF_M)) / HEIGHT_UNIT_M)
    pose.heading_cos = body.sin
    pose.heading_sin = -body.cos
    pose.vx = _clip_feature(body.vx / SPEED_UNIT_M_S)
    pose.vy = _clip_feature(body.vy / SPEED_UNIT_M_S)
    pose.vz = _clip_feature(body.vz / SPEED_UNIT_M_S)
    pose.spin = _clip_feature(body.spin / SPIN_UNIT_RAD_S)
    return pose


@wp.func
def describe_relation(viewer: Body, x: float, y: float) -> RelationFeatures:
    """Return the `RelationFeatures` of the point (x, y)."""
    dx = x - viewer.x
    dy = y - viewer.y
    distance = wp.max(compute_length(dx, dy), 1e-9)
    relation = RelationFeatures()
    relation.nearness = 2.0 / (1.0 + distance)
    relation.toward_x = dx * relation.nearness
    relation.toward_y = dy * relation.nearness
    relation.bearing_cos = (viewer.sin * dx - viewer.cos * dy) / distance
    relation.bearing_sin = (viewer.cos * dx + viewer.sin * dy) / distance
    return relation


@wp.func
def describe_size(body: Body) -> SizeFeatures:
    """Return the object's `SizeFeatures`."""
    size = SizeFeatures()
    size.extra_half_x = (body.half_x - OBJECT_HALF_M) / SIZE_UNIT_M
    size.extra_half_y = (body.half_y - OBJECT_HALF_M) / SIZE_UNIT_M
    return size


@wp.func
def describe_clock(rules: Rules, step: int) -> ClockFeatures:
    """Return the `ClockFeatures` after `step` steps."""
    clock = ClockFeatures()
    clock.preparation_clock = 1.0
    if step < rules.preparation_steps:
        clock.preparing = 1.0
        clock.preparation_clock = float(step) / float(rules.preparation_steps)
    clock.episode_clock = float(wp.float64(2 * step) / wp.float64(rules.episode_steps)) - 1.0  # exact at both ends
    return clock


@wp.func
def describe_marker(viewer: Body, x: float, y: float, amount: float, observed: bool) -> MarkerFeatures:
    """Return the `MarkerFeatures` of the point (x, y), or zeros unless `observed`."""
    marker = MarkerFeatures()
    if observed:
        marker.x = scale_position(x)
        marker.y = scale_position(y)
        marker.amount = amount
        marker.relation = describe_relation(viewer, x, y)
        marker.mask = 1.0
    return marker

"""Dimensions shared by layouts, simulation and observations, in metres and seconds."""

import math

STEP_S = 0.075

FLOOR_M = 6.0
GRID_CELLS = 30
CELL_M = FLOOR_M / GRID_CELLS

WALL_HALF_THICKNESS_M = 0.05
INNER_WALL_HEIGHT_M = 0.5
OUTER_WALL_HEIGHT_M = 4.0
OUTER_WALLS = 4  # they occupy the first wall slots

AGENT_RADIUS_M = 0.15
OBJECT_HALF_M = 0.25  # a cube's and a ramp's half side, and every object's half height
ELONGATED_HALF_LENGTH_M = 0.825
ELONGATED_HALF_WIDTH_M = 0.075
RAMP_CENTROID_M = -OBJECT_HALF_M / 3  # along both the ramp's y and z

REACH_M = 0.25
SIGHT_HALF_ANGLE_RAD = math.radians(67.5)
LIDAR_RAYS = 30
LIDAR_MISS_M = 6.0

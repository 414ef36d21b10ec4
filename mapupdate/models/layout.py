"""What the networks take and give. Importing this does not import torch."""

import numpy as np

CELL_PX = 4
"""Directions and speeds are predicted for cells of this many pixels a side."""

DIRECTIONS = 64
DIRECTION_ANGLES = np.arange(DIRECTIONS) * (2 * np.pi / DIRECTIONS)
"""Direction k points along (cos, sin) of its angle in (column, row) axes: 0 is east, 16 is south."""

SPEED_BINS_MPH = np.arange(5.0, 70.0, 10.0)
"""Centres of the seven speed channels."""

BLANK = 114
"""The grey that stands in for pixels without data, in training and in use."""

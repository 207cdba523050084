# From Okabe and Ito's colour-blind-safe palette.
COLOURS = {
    "hiders": "#0072b2",
    "seekers": "#d55e00",
    "boxes": "#e69f00",
    "ramps": "#009e73",
    "food": "#cc79a7",
    "walls": "#333333",
    "floor": "#f0f0f0",
}

PHASE_COLOURS = {
    "chasing": "#e69f00",
    "shelter": "#0072b2",
    "ramp_use": "#d55e00",
    "ramp_defence": "#009e73",
    "box_surfing": "#cc79a7",
    "surf_defence": "#56b4e9",
    "unnamed": "#777777",
    "none": "#ffffff",
}

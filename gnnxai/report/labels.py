"""Names beside the points of a scatter plot, which cover neither a point nor each other."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text
from matplotlib.transforms import Bbox

MARKER = 5  # the room around a point's centre, in typographic points
LINE = {"arrowstyle": "-", "color": "#999999", "lw": 0.6, "shrinkA": 0, "shrinkB": 3.5}
# A label's offset from its point, the best first.
PLACES = [
    (side * (MARKER + 2 + 0.6 * abs(up)), up)
    for up in sorted(range(-60, 61, 4), key=abs)
    for side in (1, -1)
]


def name_points(ax: Axes, points: Mapping[str, tuple[float, float]]) -> None:
    """Call it once the figure is laid out. Crowded points choose their place first."""
    scale = ax.figure.dpi / 72
    centres = ax.transData.transform([*points.values()])
    taken = [Bbox([centre, centre]).padded(MARKER * scale) for centre in centres]
    crowd = (np.linalg.norm(centres - centres[:, None], axis=2) < 30 * scale).sum(1)
    for number in np.argsort(-crowd, kind="stable"):
        name = [*points][number]
        label = ax.annotate(
            name,
            points[name],
            PLACES[0],
            textcoords="offset points",
            va="center",
            size=8.5,
            arrowprops=LINE,
            parse_math=False,
            in_layout=False,
        )
        width, height = Text.get_window_extent(label).size
        boxes = {}
        for right, up in PLACES:
            x, y = centres[number] + np.array([right, up]) * scale
            box = Bbox.from_bounds(x - width * (right < 0), y - height / 2, width, height)
            if ax.bbox.count_contains(box.corners()) == 4:
                boxes[right, up] = box
        if boxes:
            label.xyann = min(boxes, key=lambda place: boxes[place].count_overlaps(taken))
            label.set_horizontalalignment("left" if label.xyann[0] > 0 else "right")
            taken.append(boxes[label.xyann].padded(scale))

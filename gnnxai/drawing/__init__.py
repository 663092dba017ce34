"""Pictures of one explanation. This package takes plain numbers and knows nothing of torch."""

from gnnxai.drawing.figure import draw, draw_bars
from gnnxai.drawing.picture import Picture

__all__ = ["Picture", "draw", "draw_bars"]

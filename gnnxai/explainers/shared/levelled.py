"""The setting of methods that can score other things than edges."""

from dataclasses import dataclass
from typing import ClassVar

from gnnxai.core.explainer import Explainer
from gnnxai.core.graphs.items import LEVELS
from gnnxai.core.system.errors import require_choice


@dataclass(frozen=True, kw_only=True)
class Levelled(Explainer):
    known_levels: ClassVar[tuple[str, ...]] = LEVELS

    level: str = "edges"

    def __post_init__(self) -> None:
        require_choice(f"The level of {type(self).__name__}", self.level, self.known_levels)

    @property
    def scored_level(self) -> str:
        return self.level

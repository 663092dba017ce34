"""The contracts of explainers, explanations and metrics, and the engine beneath them."""

import sys

from gnnxai.core.model import target
from gnnxai.core.ops import segments
from gnnxai.core.system import errors

# Users' metrics follow the example of release 0.1, which imports these by their flat names.
for _module in (errors, segments, target):
    sys.modules[f"{__name__}.{_module.__name__.rpartition('.')[2]}"] = _module

"""Print each declared floor as a pin, for pip to take as constraints."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for group in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in group:
        if found := re.fullmatch(r"([\w-]+)>=([\d.]+)", requirement):
            print(f"{found[1]}=={found[2]}")

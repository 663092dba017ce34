"""How a job ended, kept in its folder whatever happens."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from gnnxai.core.system.storage import FORMAT, write_text

STATUS = "status.json"
UNFINISHED = "The job did not finish: its process died, perhaps for lack of memory, or was stopped."


@dataclass(frozen=True)
class Status:
    state: str  # done, absent (data), refused (bad input), failed, or running
    overrides: list[str]
    message: str = ""
    traceback: str = ""

    def write(self, folder: Path) -> "Status":
        write_text(folder / STATUS, json.dumps({"format": FORMAT, **asdict(self)}, indent=1))
        return self

    @staticmethod
    def read(folder: Path) -> "Status":
        try:
            content = json.loads((folder / STATUS).read_bytes())
            return Status(**{key: value for key, value in content.items() if key != "format"})
        except (OSError, ValueError, TypeError, AttributeError):
            return Status("failed", [], "The job left no status.")

    @staticmethod
    def final(folder: Path) -> "Status":
        """The status once the launcher has ended: a job that is still running has died."""
        status = Status.read(folder)
        return (
            replace(status, state="failed").write(folder) if status.state == "running" else status
        )


def failure(folder: Path, status: Status) -> str:
    return f"{' '.join(status.overrides)}\n    {status.message}\n    Details: {folder / STATUS}"

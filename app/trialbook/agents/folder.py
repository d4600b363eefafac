"""The one folder in which an agent's files are read."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from trialbook import files
from trialbook.errors import ForbiddenError, InvalidError, SetupError


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


@dataclass(frozen=True)
class Folder:
    """`private` holds keys and deposits, and stays closed even if it lies under `root`."""

    root: Path
    private: tuple[Path, ...]

    @classmethod
    def of(cls, given: Path | None) -> Self:
        """By default the working directory, unless that is as wide as the home folder, where hosts often start."""
        root = _real(given or Path.cwd())
        if not given and (root == root.parent or _real(Path.home()).is_relative_to(root)):
            raise SetupError(f"{root} is too wide to open to an agent unasked. Name a folder: `trialbook mcp FOLDER`.")
        return cls(root, tuple(map(_real, (files.data_folder(), files.state_folder(), files.witness_folder()))))

    def file(self, name: str) -> Path:
        """Where the name leads, after links and `..`. Of a place outside, not even its existence is told."""
        try:
            path = _real(self.root / name)
        except ValueError:
            raise InvalidError(f"{name!r} is not a file's name.", "file") from None
        if not path.is_relative_to(self.root) or any(map(path.is_relative_to, self.private)):
            raise ForbiddenError(
                f"{name!r} leads outside the files that may be read. Put it under {self.root}.", "file"
            )
        if not os.path.isfile(path):
            raise InvalidError(f"There is no file {name!r} under {self.root}.", "file")
        return path

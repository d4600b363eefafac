"""Builds trialbook-client from trialbook's own source, version and floors.

In a checkout those are one folder up. An sdist carries copies of them under `full/`.
"""

import re
import tomllib
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

COPY = "full"
SOURCE = "app/trialbook"


def full_project(root: str) -> Path:
    return Path(root, COPY) if Path(root, COPY).is_dir() else Path(root).parent


class Metadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        full = tomllib.loads((full_project(self.root) / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        groups = [full["dependencies"], *full["optional-dependencies"].values()]
        by_name = {re.split(r"[^\w.-]", line)[0]: line for group in groups for line in group}
        extras = self.config["extras"]

        def requirements(names: list[str]) -> list[str]:
            """A name in brackets stands for that extra's libraries."""
            flat = (one for name in names for one in (extras[name[1:-1]] if name.startswith("[") else [name]))
            return [by_name[name] for name in flat]

        metadata["version"], metadata["requires-python"] = full["version"], full["requires-python"]
        metadata["dependencies"] = requirements(self.config["libraries"])
        metadata["optional-dependencies"] = {extra: requirements(names) for extra, names in extras.items()}


class Source(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        full = full_project(self.root)
        if self.target_name == "sdist":
            build_data["force_include"] |= {str(full / path): f"{COPY}/{path}" for path in (SOURCE, "pyproject.toml")}
        else:
            build_data["force_include"][str(full / SOURCE)] = "trialbook"

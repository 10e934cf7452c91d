"""Writes test events for belay, one JSON object a line."""

from __future__ import annotations

import json
import os
import tempfile
from typing import Any

HOOKS = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
KEEP = 4000


class Report:
    """One process's events. Each is written at once, so a crash loses none."""

    def __init__(self, runner: str) -> None:
        self.runner = runner
        self.fd, _ = tempfile.mkstemp(prefix="events.", dir=os.path.join(HOOKS, "reports"))
        with open(os.path.join(HOOKS, "plan.json"), encoding="utf-8") as plan:
            self.plan: dict[str, Any] = json.load(plan)
        # Tests patch both of these.
        self.write, self.encode = os.write, json.JSONEncoder().encode
        self.emit("started", "", "")

    def emit(self, status: str, file: str, name: str, message: str = "", output: str = "") -> None:
        if len(output) > 2 * KEEP:
            output = output[:KEEP] + "\n…\n" + output[-KEEP:]
        event = {"runner": self.runner, "status": status, "file": file, "name": name[:KEEP]}
        event.update(message=message[:KEEP], output=output)
        self.write(self.fd, self.encode(event).encode() + b"\n")

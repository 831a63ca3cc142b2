"""A scratch home and project with a small library of skills, in which skillstow and the agents run."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from agents import AGENTS, Agent, Copilot
from model import Call, Model, tool_results

SKILLS = {
    "pdf-merge": "Merges two PDF files into one with qpdf. Use when asked to merge or join PDF files.",
    "sql-review": "Reviews SQL migrations for locks. Use when asked to review a migration.",
    "tea": "Brews oolong tea. Use when asked how to brew tea.",
}


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


@dataclass
class Session:
    """What has reached the model in one run of an agent."""

    first_request: str
    tool_results: str
    last_request: str


class Machine:
    def __init__(self, root: Path, model: Model) -> None:
        self.model = model
        self.home = root / "home"
        self.project = root / "project"
        self.library = root / "library"
        self.variables = {"HOME": str(self.home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "SHELL": "/bin/bash"}
        # The folders that skillstow has told the user to start Copilot with.
        self.added_folders: list[str] = []
        self.project.mkdir()
        for agent in AGENTS:
            for name, text in agent.settings(model.url, self.project).items():
                write(self.home / name, text)
        for name, description in SKILLS.items():
            frontmatter = f"---\nname: {name}\ndescription: {description} Description of {name}.\n---\n"
            write(self.library / name / "SKILL.md", f"{frontmatter}Body of {name}. See [the notes](notes.md).\n")
            write(self.library / name / "notes.md", f"Notes of {name}.\n")
        self.run("git", "init")

    def run(self, *command: str | Path, variables: dict[str, str] | None = None) -> str:
        """Runs a command in the project, and returns all that it has printed. It must succeed."""
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.variables | (variables or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    def skillstow(self, *arguments: str | Path) -> str:
        return self.run("skillstow", *arguments, "--yes")

    def ask(self, agent: Agent, prompt: str, script: list[Call], *approvals: str) -> Session:
        self.model.script = script
        self.model.requests.clear()
        flags = [*agent.approvals, *approvals]
        if isinstance(agent, Copilot):
            flags += [f"--add-dir={folder}" for folder in self.added_folders]
        output = self.run(*agent.command, prompt, *flags, variables=agent.variables(self.model.url))
        assert self.model.requests, output
        first, last = self.model.requests[0], self.model.requests[-1]
        return Session(
            first_request=json.dumps(first),
            tool_results=json.dumps(tool_results(last)),
            last_request=json.dumps(last),
        )

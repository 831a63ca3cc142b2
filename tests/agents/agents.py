"""How each real agent is pointed at the stand-in model, and how that model calls the agent's tools."""

import json
import shlex
from abc import ABC, abstractmethod
from pathlib import Path

import pytest
from model import Call, Json

DUMMY_KEY = "not-a-key"


class Agent(ABC):
    # Skillstow's name for the agent.
    id: str
    # The command that answers the prompt which follows it.
    command: tuple[str, ...]
    # What a person would say yes to: using a skill, and skillstow's tools. Reading files is not among that.
    approvals: tuple[str, ...] = ()
    # What a person types to end a session in a terminal.
    quit_command = "/quit"

    @abstractmethod
    def variables(self, url: str) -> dict[str, str]: ...

    def settings(self, url: str, project: Path) -> dict[str, str]:
        """Returns files for the home folder, which trust the project and switch telemetry and updates off."""
        return {}

    @abstractmethod
    def read(self, file: Path) -> Call: ...

    @abstractmethod
    def write(self, file: Path, text: str) -> Call: ...

    @abstractmethod
    def use_skill(self, folder: Path) -> Call: ...

    def call_mcp(self, tool: str, arguments: Json) -> list[Call]:
        return [Call(f".*skillstow_+{tool}", arguments)]

    def listing_of(self, skill: str) -> str:
        """Returns the text that a request has once for each time that it lists `skill`."""
        return f"Description of {skill}."


class ClaudeCode(Agent):
    id = "claude-code"
    command = ("claude", "-p")
    approvals = ("--allowedTools=Skill,mcp__skillstow",)
    quit_command = "/exit"

    def variables(self, url: str) -> dict[str, str]:
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def settings(self, url: str, project: Path) -> dict[str, str]:
        state = {
            "projects": {str(project): {"hasTrustDialogAccepted": True}},
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [DUMMY_KEY]},
        }
        return {".claude.json": json.dumps(state)}

    def read(self, file: Path) -> Call:
        return Call("Read", {"file_path": str(file)})

    def write(self, file: Path, text: str) -> Call:
        return Call("Write", {"file_path": str(file), "content": text})

    def use_skill(self, folder: Path) -> Call:
        return Call("Skill", {"skill": folder.name})

    def call_mcp(self, tool: str, arguments: Json) -> list[Call]:
        calls = super().call_mcp(tool, arguments)
        # Only the search is offered from the start.
        if tool != "skill_search":
            calls.insert(0, Call("ToolSearch", {"query": f"select:mcp__skillstow__{tool}"}))
        return calls


class Codex(Agent):
    """Its model has one tool, which runs JavaScript that calls the others."""

    id = "codex"
    command = ("codex", "exec", "--skip-git-repo-check")
    # Codex documents this flag for automation, in place of approving a hook with `/hooks`.
    approvals = ("--dangerously-bypass-hook-trust",)

    def variables(self, url: str) -> dict[str, str]:
        return {"CODEX_API_KEY": DUMMY_KEY, "OPENAI_BASE_URL": f"{url}/v1"}

    def settings(self, url: str, project: Path) -> dict[str, str]:
        lines = [
            f'openai_base_url = "{url}/v1"',
            "check_for_update_on_startup = false",
            "analytics.enabled = false",
            "feedback.enabled = false",
            "features.plugins = false",
            f'projects."{project}".trust_level = "trusted"',
        ]
        return {
            ".codex/config.toml": "\n".join(lines) + "\n",
            ".codex/auth.json": json.dumps({"OPENAI_API_KEY": DUMMY_KEY}),
        }

    def read(self, file: Path) -> Call:
        return self.call("exec_command", {"cmd": f"cat {file}"})

    def write(self, file: Path, text: str) -> Call:
        return self.call("exec_command", {"cmd": f"printf {shlex.quote(text)} >{file}"})

    def use_skill(self, folder: Path) -> Call:
        return self.read(folder / "SKILL.md")

    def call_mcp(self, tool: str, arguments: Json) -> list[Call]:
        return [self.call(f"mcp__skillstow__{tool}", arguments)]

    def listing_of(self, skill: str) -> str:
        return f"- {skill}: (file:"

    def call(self, tool: str, arguments: Json) -> Call:
        return Call("exec", f"text(await tools.{tool}({json.dumps(arguments)}))")


class GeminiCli(Agent):
    id = "gemini-cli"
    command = ("gemini", "-p")
    approvals = ("--allowed-tools=activate_skill,mcp_skillstow_skill_search,mcp_skillstow_skill_read",)

    def variables(self, url: str) -> dict[str, str]:
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": DUMMY_KEY, "GEMINI_MODEL": "gemini-2.5-pro"}

    def settings(self, url: str, project: Path) -> dict[str, str]:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        return {
            ".gemini/settings.json": json.dumps(settings),
            ".gemini/trustedFolders.json": json.dumps({str(project): "TRUST_FOLDER"}),
        }

    def read(self, file: Path) -> Call:
        return Call("read_file", {"file_path": str(file)})

    def write(self, file: Path, text: str) -> Call:
        return Call("write_file", {"file_path": str(file), "content": text})

    def use_skill(self, folder: Path) -> Call:
        return Call("activate_skill", {"name": folder.name})


class OpenCode(Agent):
    id = "opencode"
    command = ("opencode", "run")
    quit_command = "/exit"

    def variables(self, url: str) -> dict[str, str]:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": DUMMY_KEY},
            "models": {"scripted": {}},
        }
        config = {"provider": {"local": provider}, "model": "local/scripted", "share": "disabled"}
        variables = {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "npm_config_offline": "true"}
        for feature in ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"]:
            variables[f"OPENCODE_DISABLE_{feature}"] = "1"
        return variables

    def read(self, file: Path) -> Call:
        return Call("read", {"filePath": str(file)})

    def write(self, file: Path, text: str) -> Call:
        return Call("write", {"filePath": str(file), "content": text})

    def use_skill(self, folder: Path) -> Call:
        return Call("skill", {"name": folder.name})


class Pi(Agent):
    id = "pi"
    command = ("pi", "--provider", "local", "--model", "scripted", "-p")

    def variables(self, url: str) -> dict[str, str]:
        return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}

    def settings(self, url: str, project: Path) -> dict[str, str]:
        provider = {
            "baseUrl": f"{url}/v1",
            "api": "openai-completions",
            "apiKey": DUMMY_KEY,
            "models": [{"id": "scripted"}],
        }
        return {".pi/agent/models.json": json.dumps({"providers": {"local": provider}})}

    def read(self, file: Path) -> Call:
        return Call("read", {"path": str(file)})

    def write(self, file: Path, text: str) -> Call:
        return Call("write", {"path": str(file), "content": text})

    def use_skill(self, folder: Path) -> Call:
        return self.read(folder / "SKILL.md")


class Copilot(Agent):
    id = "github-copilot"
    command = ("copilot", "-p")
    approvals = ("--allow-tool=skillstow",)
    quit_command = "/exit"

    def variables(self, url: str) -> dict[str, str]:
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
            "COPILOT_MODEL": "gpt-4.1",
            # It unpacks itself there, which is too slow to do for each test.
            "COPILOT_CACHE_HOME": str(Path.home() / "copilot"),
        }

    def read(self, file: Path) -> Call:
        return Call("view", {"path": str(file)})

    def write(self, file: Path, text: str) -> Call:
        return Call("create", {"path": str(file), "file_text": text})

    def use_skill(self, folder: Path) -> Call:
        return Call("skill", {"skill": folder.name})

    def call_mcp(self, tool: str, arguments: Json) -> list[Call]:
        return [Call(f"skillstow-{tool}", arguments)]


AGENTS = [ClaudeCode(), Codex(), GeminiCli(), OpenCode(), Pi(), Copilot()]


def for_each(*agents: Agent) -> pytest.MarkDecorator:
    return pytest.mark.parametrize("agent", agents, ids=[agent.id for agent in agents])

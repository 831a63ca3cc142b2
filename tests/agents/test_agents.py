"""Checks what reaches the model when real agents use skillstow. `.ci/agents` installs them, and runs this."""

import json
import re
from pathlib import Path

import pytest
from agents import AGENTS, Agent, ClaudeCode, Codex, Copilot, GeminiCli, OpenCode, Pi, for_each
from machine import SKILLS, Machine, Session, write
from model import Call

TASK = "merge two PDF files with qpdf"


def deployed(top: Path, name: str) -> Path:
    """Returns the folder of that name in an agent's folder beneath `top`."""
    return next(folder for folder in top.rglob(name) if "skills" in folder.parts and ".local" not in folder.parts)


def times_listed(agent: Agent, session: Session) -> list[int]:
    return [session.first_request.count(agent.listing_of(skill)) for skill in SKILLS]


def follow_hints(machine: Machine, output: str) -> None:
    for hint in re.findall(r"`skillstow (connect [^`]+)`", output):
        machine.skillstow(*hint.split())
    machine.added_folders += re.findall(r"--add-dir[= ]([^`\s]+)", output)


def fill_catalog(machine: Machine) -> None:
    machine.skillstow("add", machine.library, "--all")
    machine.skillstow("accept", "--all")


@for_each(*AGENTS)
def test_a_projects_copies_are_listed_once_and_can_be_read_though_git_ignores_them(
    machine: Machine, agent: Agent
) -> None:
    machine.skillstow("add", machine.library, "--all", "--project", "--to", agent.id, "--git-rules")
    folder = deployed(machine.project, "tea")

    session = machine.ask(agent, "hello", [agent.use_skill(folder), agent.read(folder / "notes.md")])

    assert times_listed(agent, session) == [1, 1, 1]
    assert "Body of tea." in session.last_request
    assert "Notes of tea." in session.tool_results


@for_each(*AGENTS)
def test_routers_hide_their_skills_from_all_who_read_them_and_lead_to_each(machine: Machine, agent: Agent) -> None:
    machine.skillstow("add", machine.library, "--all", *[f"--to={target.id}" for target in AGENTS])
    for target in AGENTS:
        follow_hints(machine, machine.skillstow("target", "set", target.id, "--mode", "router", "--sync"))
    # Gemini CLI prefers Codex's folder to its own, and OpenCode its own to Claude Code's.
    folders = {"claude-code": ".claude", "opencode": ".config", "pi": ".pi", "github-copilot": ".copilot"}
    top = machine.home / folders.get(agent.id, ".agents")
    leaf = next(deployed(top, "tea").glob("SKILL*.md"))

    session = machine.ask(agent, "hello", [agent.use_skill(deployed(top, "skill-router")), agent.read(leaf)])

    assert "skill-router" in session.first_request
    assert times_listed(agent, session) == [0, 0, 0]
    assert "Body of tea." in session.tool_results


@for_each(*AGENTS)
def test_a_stub_leads_to_its_body(machine: Machine, agent: Agent) -> None:
    machine.skillstow("add", machine.library, "--all", "--to", agent.id)
    follow_hints(machine, machine.skillstow("target", "set", agent.id, "--mode", "stub", "--sync"))
    stub = deployed(machine.home, "tea")
    [path] = re.findall(r"Read `(.+?)`", (stub / "SKILL.md").read_text())

    session = machine.ask(agent, "hello", [agent.use_skill(stub), agent.read(Path(path))])

    assert times_listed(agent, session) == [1, 1, 1]
    assert "Body of tea." in session.tool_results


@for_each(ClaudeCode(), Codex(), GeminiCli())
def test_a_hook_serves_one_skill_whose_files_can_be_read(machine: Machine, agent: Agent) -> None:
    fill_catalog(machine)
    machine.skillstow("connect", agent.id, "--mode", "hook")
    machine.skillstow("hook", "--prompt", TASK)
    notes = next(machine.home.glob(".local/share/skillstow/copies/*/pdf-merge/notes.md"))

    session = machine.ask(agent, TASK, [agent.read(notes)])

    assert session.first_request.count("Body of pdf-merge.") == 1
    assert "Body of tea." not in session.first_request
    assert "Notes of pdf-merge." in session.tool_results


@for_each(ClaudeCode(), Codex(), GeminiCli(), OpenCode(), Copilot())
def test_mcp_finds_and_reads_a_skill_in_a_home_that_a_variable_has_moved(machine: Machine, agent: Agent) -> None:
    machine.variables["XDG_DATA_HOME"] = str(machine.home / "data")
    fill_catalog(machine)
    machine.skillstow("connect", agent.id)
    script = agent.call_mcp("skill_search", {"query": TASK})
    script += agent.call_mcp("skill_read", {"skill": "pdf-merge", "path": "notes.md"})

    session = machine.ask(agent, TASK, script)

    assert "Body of pdf-merge." in session.tool_results
    assert "Notes of pdf-merge." in session.tool_results


@pytest.mark.parametrize(
    ("agent", "use"),
    [
        (ClaudeCode(), ClaudeCode().use_skill(Path("pdf-merge"))),
        (ClaudeCode(), Call("Bash", {"command": "cat .claude/skills/pdf-merge/SKILL.md"})),
        (Codex(), Codex().use_skill(Path(".agents/skills/pdf-merge"))),
        (Codex(), Codex().call("exec_command", {"cmd": "cd .agents/skills/pdf-merge && cat SKILL.md"})),
    ],
    ids=["claude-code", "claude-code-shell", "codex", "codex-cd"],
)
def test_a_confined_evaluation_gives_the_agent_the_skill_and_sees_it_used(
    machine: Machine, agent: Agent, use: Call
) -> None:
    fill_catalog(machine)
    suite = machine.project / "suite"
    write(suite / "suite.toml", f'[[case]]\nprompt = "{TASK}"\nshould-trigger = true\n')
    machine.model.script = [use]
    variables = agent.variables(machine.model.url)
    machine.variables |= variables
    passed = [f"--env={name}" for name in variables]

    output = machine.skillstow(
        "eval", "run", "pdf-merge", "--runner", agent.id, "--suite", suite, "--repeat=1", *passed
    )

    assert "Body of pdf-merge." in str(machine.model.requests[-1])
    assert "triggers: 100%" in output


@for_each(*AGENTS)
def test_usage_is_read_from_the_agents_transcript_or_is_unknown(machine: Machine, agent: Agent) -> None:
    machine.skillstow("add", machine.library, "--all", "--to", agent.id)
    machine.ask(agent, "hello", [agent.use_skill(deployed(machine.home, "tea"))])

    skills = {skill["id"]: skill for skill in json.loads(machine.skillstow("list", "--usage", "--json"))["skills"]}

    if isinstance(agent, OpenCode | Pi | Copilot):
        assert skills["tea"]["usage"] == {"uses": [], "unknown": [agent.id]}
    else:
        [use] = skills["tea"]["usage"]["uses"]
        assert (use["agent"], use["count"], use["tree"]) == (agent.id, 1, skills["tea"]["tree"])
        assert skills["sql-review"]["usage"] == {"uses": [], "unknown": []}


@pytest.mark.parametrize(("agent", "prompt"), [(ClaudeCode(), "/tea"), (Codex(), "$tea")], ids=["claude-code", "codex"])
def test_a_skill_that_the_user_invokes_counts_as_used(machine: Machine, agent: Agent, prompt: str) -> None:
    machine.skillstow("add", machine.library, "--all", "--to", agent.id)

    assert "Body of tea." in machine.ask(agent, prompt, []).first_request
    warning, *unused = machine.skillstow("list", "--unused", "1d", "--ids").splitlines()
    assert f"use in {agent.id} is known only since" in warning
    assert unused == ["pdf-merge", "sql-review"]


def test_gemini_cli_still_cannot_read_credentials_in_an_ignored_copy(machine: Machine) -> None:
    agent = GeminiCli()
    machine.skillstow("add", machine.library, "--all", "--project", "--to", agent.id, "--git-rules")
    credentials = deployed(machine.project, "tea") / "token.json"
    write(credentials, "Private text.")

    session = machine.ask(agent, "hello", [agent.read(credentials)])

    assert "ignored" in session.tool_results
    assert "Private text." not in session.last_request


def test_copilot_is_served_by_the_hook_that_a_project_has_for_claude_code(machine: Machine) -> None:
    fill_catalog(machine)
    machine.skillstow("connect", "claude-code", "--mode", "hook", "--project")
    # Without a terminal, this is how a project is trusted.
    machine.variables["COPILOT_ALLOW_ALL"] = "true"

    session = machine.ask(Copilot(), TASK, [])

    assert session.first_request.count("Body of pdf-merge.") == 1
    skills = {skill["id"]: skill for skill in json.loads(machine.skillstow("list", "--usage", "--json"))["skills"]}
    assert [use["agent"] for use in skills["pdf-merge"]["usage"]["uses"]] == ["github-copilot"]

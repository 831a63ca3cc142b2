"""Real agents apply a skill that is only prose, and follow the built-in skill that checks and imports another."""

import json
import re
from pathlib import Path

from agents import AGENTS, Agent, ClaudeCode, for_each
from machine import Machine, write
from model import Call, Model
from terminal import Terminal


def find(pattern: str, text: str) -> str:
    found = re.search(pattern, text, re.DOTALL)
    assert found, text
    return found[1]


@for_each(*AGENTS)
def test_what_an_agent_changes_for_a_skill_is_recorded_and_removed(machine: Machine, agent: Agent) -> None:
    write(machine.project / "README.md", "An app.\n")
    machine.run("git", "add", "README.md")
    machine.run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Begin")
    machine.skillstow("add", machine.library, "--all")
    machine.skillstow("accept", "--all")
    apply = ["recipe", "apply", "tea", "--by", agent.id, "--allow-commands"]
    manifest = Path(find(r"in (/\S+/SKILL.md)", machine.skillstow(*apply, "--dry-run")))
    result = machine.project / "tea.txt"
    machine.model.script = [agent.read(manifest), agent.write(result, "oolong\n")]

    terminal = Terminal(machine, ["skillstow", *apply, "--yes"], agent.variables(machine.model.url))
    terminal.agree_until(machine.model.has_finished)
    terminal.end_with(agent.quit_command)

    assert "Body of tea." in json.dumps(machine.model.requests[-1])
    assert result.read_text() == "oolong\n"
    machine.skillstow("recipe", "status", "--check")
    machine.skillstow("recipe", "remove", "tea", "--allow-commands")
    assert not result.exists()


def test_claude_code_checks_and_imports_a_skill_with_the_commands_of_check_skill(machine: Machine) -> None:
    agent = ClaudeCode()
    machine.skillstow("add", "builtin:check-skill", "--to", agent.id)
    folder = machine.home / ".claude/skills/check-skill"
    guide = (folder / "SKILL.md").read_text()
    write(
        machine.project / "sums/SKILL.md",
        "---\nname: sums\ndescription: Totals columns. Use for CSV sums.\n---\nAdd.\n",
    )
    write(machine.project / "sums-checks/suite.toml", find(r"```toml\n(.*?)```", guide))
    write(machine.project / "sums-checks/sales.csv", "amount\n1000\n250\n")

    def command(start: str) -> str:
        """Returns the guide's own command that begins so, with its placeholders filled in."""
        line = find(rf"(skillstow {start}[^`#\n]*)", guide)
        return line.strip().replace("NAME", "sums").replace("AGENT", agent.id)

    def follow(*commands: str) -> str:
        script = [agent.use_skill(folder), *(Call("Bash", {"command": line}) for line in commands)]
        return machine.ask(agent, "Is the skill ready?", script, "--allowedTools=Bash").tool_results

    # The agents that the evaluation starts talk to a model of their own.
    with Model() as evaluated:
        evaluated.script = [agent.write(Path("total.txt"), "1250\n")]
        evaluate = f"ANTHROPIC_BASE_URL={evaluated.url} {command('eval run')} >result.json"
        results = follow(command("lint"), command("add"), evaluate, command("accept"))
        evaluated.shutdown()

    evaluation = json.loads((machine.project / "result.json").read_text())
    assert '"is_error": true' not in results
    assert "errored" not in json.dumps(evaluation["runs"])
    assert not (folder.parent / "sums").exists()

    plan = find(r"Plan ([0-9a-f]{12})", results)
    results = follow(
        command("accept").replace("--dry-run", f"--plan {plan}"), command("eval attach").replace("ID", evaluation["id"])
    )

    assert '"is_error": true' not in results, results
    assert (folder.parent / "sums/SKILL.md").exists()
    assert evaluation["id"] in machine.skillstow("show", "sums", "--json")

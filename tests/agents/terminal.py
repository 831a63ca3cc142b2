"""A terminal in which a person works with an agent. It is tmux, which answers what agents ask of a terminal."""

import shlex
import time
from collections.abc import Callable

from machine import Machine
from model import FINAL_ANSWER

PATIENCE_SECONDS = 120


class Terminal:
    def __init__(self, machine: Machine, command: list[str], variables: dict[str, str]) -> None:
        self.machine = machine
        self.socket = machine.home / "tmux"
        self.exit_file = machine.home / "exit-code"
        # The shell outlives the command, so that the screen can still be read.
        script = f"{shlex.join(command)}; echo $? >{self.exit_file}; exec cat"
        machine.run(
            "tmux", "-S", self.socket, "new-session", "-d", "-x", "200", "-y", "60", script, variables=variables
        )

    def tmux(self, *arguments: str) -> str:
        return self.machine.run("tmux", "-S", self.socket, *arguments)

    def screen(self) -> str:
        return self.tmux("capture-pane", "-p")

    def agree_until(self, is_done: Callable[[], bool]) -> None:
        """Presses Enter twice a second, which says yes to whatever an agent asks."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not is_done():
            assert time.monotonic() < deadline, self.screen()
            time.sleep(0.5)
            self.tmux("send-keys", "Enter")

    def end_with(self, command: str) -> None:
        """Types the command that ends the session. The program that started the agent must then succeed."""
        self.agree_until(lambda: FINAL_ANSWER in self.screen())
        # An Enter that came while the agent was starting may have left empty lines.
        self.tmux("send-keys", "-N", "20", "BSpace")
        time.sleep(1)
        self.tmux("send-keys", "-l", command)
        self.agree_until(lambda: self.exit_file.exists() and self.exit_file.read_text() != "")
        assert self.exit_file.read_text() == "0\n", self.screen()
        self.tmux("kill-server")

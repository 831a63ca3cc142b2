#!/usr/bin/env python3
"""Installs each package as a user would, and does the main job with it.

Each gets an empty home outside the checkout, and a `PATH` without Rust. Nothing but loopback is reached.
The skills are the repositories in `SKILLSTOW_CORPUS`, or else the manual's examples.
"""

import argparse
import functools
import http.server
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from package import ROOT, VERSION

IS_WINDOWS = sys.platform == "win32"
SYSTEM_VARIABLES = ["SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP", "TMPDIR"]

Command = list[str | Path]


def check(holds: bool, what: str) -> None:
    if not holds:
        sys.exit(f"failed: {what}")


def the_one(folder: Path, pattern: str) -> Path:
    found = list(folder.glob(pattern))
    check(len(found) == 1, f"{folder} has exactly one {pattern}")
    return found[0]


def files_in(folder: Path) -> dict[Path, bytes]:
    """Returns the files of the skills in a target, without skillstow's own."""
    files = {}
    for path in folder.rglob("*"):
        relative = path.relative_to(folder)
        if path.is_file() and relative.parts[0] != ".skillstow":
            files[relative] = path.read_bytes()
    return files


class User:
    """Someone with an empty home."""

    def __init__(self, home: Path) -> None:
        self.home = home
        folders = [folder for folder in os.get_exec_path() if not shutil.which("cargo", path=folder)]
        self.environment = {name: os.environ[name] for name in SYSTEM_VARIABLES if name in os.environ} | {
            "PATH": os.pathsep.join(folders),
            "HOME": str(home),
            "USERPROFILE": str(home),
            "APPDATA": str(home / "AppData" / "Roaming"),
            "LOCALAPPDATA": str(home / "AppData" / "Local"),
        }

    def run(self, *words: str | Path, status: int = 0) -> str:
        """Runs a command in the home, checks its exit status, and returns its output and messages."""
        program = shutil.which(str(words[0]), path=self.environment["PATH"]) or words[0]
        ended = subprocess.run(
            [program, *words[1:]],
            cwd=self.home,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        check(ended.returncode == status, f"{words} exits with {status}\n{ended.stdout}{ended.stderr}")
        return ended.stdout if status == 0 else ended.stdout + ended.stderr


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    handler = functools.partial(QuietHandler, directory=str(folder))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def install_archive(user: User, packages: Path) -> Command:
    if IS_WINDOWS:
        with zipfile.ZipFile(the_one(packages, "*.zip")) as archive:
            archive.extractall(user.home)
        return [the_one(user.home, "skillstow-*/skillstow.exe")]

    folder = user.home / ".local" / "bin"
    forged = user.home / "mirror"
    forged.mkdir()
    archive_path = the_one(packages, "*.tar.gz")
    # tar would take this archive, so only the checksum can refuse it.
    (forged / archive_path.name).write_bytes(archive_path.read_bytes() + b"\0")
    with serving(forged) as url:
        said = user.run("env", f"SKILLSTOW_DOWNLOAD_URL={url}", "sh", packages / "install.sh", status=2)
    check("not the file that was released" in said, "a changed archive is refused")
    check(not any(folder.iterdir()), "a refused archive leaves nothing behind")

    with serving(packages) as url:
        user.run("env", f"SKILLSTOW_DOWNLOAD_URL={url}", "sh", packages / "install.sh")
    return [folder / "skillstow"]


def install_wheel(user: User, packages: Path) -> Command:
    wheel = the_one(packages, "*.whl")
    python: Command = ["--offline", "--python", sys.executable]
    check_runner(user, ["uvx", *python, "--from", wheel, "skillstow"])
    user.run("uv", "tool", "install", *python, wheel)
    return [Path(user.run("uv", "tool", "dir", "--bin").strip()) / "skillstow"]


def install_from_npm(user: User, packages: Path) -> Command:
    # Without a registry, npm is given the platform's package by name.
    tarballs = [packages / f"skillstow-{VERSION}.tgz", the_one(packages, f"skillstow-*-{VERSION}.tgz")]
    check_runner(user, ["npx", "--offline", "--yes", *[f"--package={file}" for file in tarballs], "skillstow"])
    prefix = user.home / "npm"
    user.run("npm", "install", "--global", "--offline", "--ignore-scripts", "--prefix", prefix, *tarballs)
    return [prefix / "skillstow.cmd" if IS_WINDOWS else prefix / "bin" / "skillstow"]


def check_runner(user: User, runner: Command) -> None:
    check(user.run(*runner, "--version").strip() == f"skillstow {VERSION}", f"{runner[0]} runs this version")
    said = user.run(*runner, "connect", "claude-code", "--yes", status=2)
    check("package runner's cache" in said, f"`connect` names no path in the cache of {runner[0]}")


def do_main_job(user: User, program: Command, sources: list[Path]) -> int:
    """Returns the number of skills that were deployed."""

    def skillstow(*words: str | Path, status: int = 0) -> str:
        return user.run(*program, *words, status=status)

    for source in sources:
        skillstow("add", source, "--all", "--to", "claude-code", "--on-conflict", "rename", "--yes")
    skills = json.loads(skillstow("list", "--json"))["skills"]
    target = user.home / ".claude" / "skills"
    deployed = files_in(target)
    check(len(skills) == len({path.parts[0] for path in deployed}) > 0, "every skill is deployed")
    skillstow("status", "--check", "--verify")

    with (target / skills[0]["id"] / "SKILL.md").open("ab") as manifest:
        manifest.write(b"\nAn edit.\n")
    edited = files_in(target)
    skillstow("status", "--check", status=1)
    skillstow("capture", "--all", "--sync", "--yes")
    skillstow("update", "--accept", "--sync", "--yes")
    check(files_in(target) == edited, "an edit is kept")
    skillstow("restore", "HEAD~1", "--sync", "--yes")
    check(files_in(target) == deployed, "`restore` brings back the first bytes")
    skillstow("undo", "--yes")
    check(files_in(target) == edited, "`undo` brings back the edit")

    skillstow("gc", "--yes")
    skillstow("bundle", "export", "all.bundle")
    signer = json.loads(skillstow("key", "--json"))["fingerprint"]
    skillstow("--home", "second", "bundle", "import", "all.bundle", "--trust", signer, "--yes")
    skillstow("--home", "second", "fsck")

    (user.home / "project").mkdir()
    in_project = User(user.home / "project")
    in_project.environment = user.environment
    in_project.run(*program, "add", sources[0], "--all", "--project", "--to", "claude-code", "--yes")
    pinned = files_in(in_project.home / ".claude" / "skills")
    shutil.rmtree(in_project.home / ".claude")
    in_project.run(*program, "sync", "--locked", "--yes")
    check(files_in(in_project.home / ".claude" / "skills") == pinned, "a lock gives the same bytes")
    return len(skills)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", type=Path, help="a finished folder with this machine's platform alone")
    packages = parser.parse_args().packages.resolve()
    corpus = os.environ.get("SKILLSTOW_CORPUS")
    sources = sorted(Path(corpus).resolve().iterdir()) if corpus else [ROOT / "docs" / "examples"]

    installers: dict[str, Callable[[User, Path], Command]] = {
        "archive": install_archive,
        "wheel": install_wheel,
        "npm": install_from_npm,
    }
    for name, install in installers.items():
        with tempfile.TemporaryDirectory() as home:
            user = User(Path(home).resolve())
            count = do_main_job(user, install(user, packages), sources)
            print(f"{name}: installed, and did the main job on {count} skills")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Builds the packages of a release.

`build` makes one platform's archive, wheel and npm package. `finish` runs once the folder has those of
all platforms, and adds the main npm package, the install script, the Homebrew formula and the checksums.
"""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
CRATE: dict[str, Any] = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))["package"]
VERSION: str = CRATE["version"]

# The oldest glibc that Rust supports, which is also that of manylinux2014.
OLDEST_GLIBC = "2.17"

COMPLETION_FILES = {
    "bash": "skillstow.bash",
    "zsh": "_skillstow",
    "fish": "skillstow.fish",
    "powershell": "skillstow.ps1",
}


@dataclass(frozen=True)
class Platform:
    """A Rust target, with the names that npm and pip have for it."""

    target: str
    npm_os: str
    npm_cpu: str
    wheel_tag: str

    @property
    def program(self) -> str:
        return "skillstow.exe" if self.npm_os == "win32" else "skillstow"

    @property
    def archive_folder(self) -> str:
        return f"skillstow-{VERSION}-{self.target}"

    @property
    def archive(self) -> str:
        return self.archive_folder + (".zip" if self.npm_os == "win32" else ".tar.gz")

    @property
    def npm_name(self) -> str:
        return f"skillstow-{self.npm_os}-{self.npm_cpu}"


PLATFORMS = [
    Platform("x86_64-unknown-linux-gnu", "linux", "x64", "manylinux2014_x86_64"),
    Platform("aarch64-unknown-linux-gnu", "linux", "arm64", "manylinux2014_aarch64"),
    Platform("x86_64-apple-darwin", "darwin", "x64", "macosx_10_12_x86_64"),
    Platform("aarch64-apple-darwin", "darwin", "arm64", "macosx_11_0_arm64"),
    Platform("x86_64-pc-windows-msvc", "win32", "x64", "win_amd64"),
    Platform("aarch64-pc-windows-msvc", "win32", "arm64", "win_arm64"),
]


def run(program: str | Path, *arguments: str | Path, environment: dict[str, str] | None = None) -> str:
    """Runs a program in the checkout, and returns its output."""
    # On Windows `npm` is `npm.cmd`, which only a search by `PATHEXT` finds.
    found = shutil.which(str(program))
    if found is None:
        sys.exit(f"`{program}` is not installed; docs/releasing.md lists what is needed")
    return subprocess.run(
        [found, *arguments],
        cwd=ROOT,
        env=os.environ | (environment or {}),
        check=True,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ).stdout


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def copy_program(program: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(program, copy)
    copy.chmod(0o755)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compile_program(platform: Platform, target_folder: Path) -> Path:
    flags = ["--release", "--locked", "--target"]
    if platform.npm_os == "linux":
        # Zig links against the symbols of an old glibc, whichever one this machine has.
        run("cargo", "zigbuild", *flags, f"{platform.target}.{OLDEST_GLIBC}")
    elif platform.npm_os == "win32":
        # With the C runtime linked in, no Visual C++ package has to be installed first.
        run("cargo", "build", *flags, platform.target, environment={"RUSTFLAGS": "-Ctarget-feature=+crt-static"})
    else:
        run("cargo", "build", *flags, platform.target)

    program = target_folder / platform.target / "release" / platform.program
    if platform.npm_os == "linux":
        needed = re.findall(r"GLIBC_2\.(\d+)", run("readelf", "--version-info", program))
        newest = max(int(minor) for minor in needed)
        if newest > int(OLDEST_GLIBC.removeprefix("2.")):
            sys.exit(f"{program} needs glibc 2.{newest}, and must run on {OLDEST_GLIBC}")
    return program


def licence_files(crates: list[dict[str, Any]]) -> dict[str, str]:
    """Returns our licences, and the notices that those of our dependencies ask for, by file name."""
    crates_by_text: dict[str, list[str]] = {}
    for crate in crates:
        if crate["source"] is None:
            continue
        texts = []
        for file in sorted(Path(crate["manifest_path"]).parent.iterdir()):
            if file.is_file() and file.name.upper().startswith(("LICEN", "COPYING", "NOTICE")):
                texts.append(file.read_text(encoding="utf-8", errors="replace").strip())
        for text in texts or [f"Licensed under {crate['license']}."]:
            crates_by_text.setdefault(text, []).append(f"{crate['name']} {crate['version']}")

    notices = [f"{'=' * 80}\n{', '.join(names)}\n\n{text}\n" for text, names in crates_by_text.items()]
    files = {"THIRD-PARTY-NOTICES": "\n".join(notices)}
    for name in ["LICENSE-APACHE", "LICENSE-MIT"]:
        files[name] = (ROOT / name).read_text(encoding="utf-8")
    return files


@dataclass(frozen=True)
class Contents:
    """What goes into every package of one platform."""

    platform: Platform
    program: Path
    licences: dict[str, str]

    def write_licences(self, folder: Path) -> None:
        for name, text in self.licences.items():
            write(folder / name, text)


def make_archive(contents: Contents, scratch: Path, out: Path) -> None:
    platform = contents.platform
    folder = scratch / platform.archive_folder
    copy_program(contents.program, folder / platform.program)
    contents.write_licences(folder)
    shutil.copyfile(ROOT / "README.md", folder / "README.md")
    for shell, name in COMPLETION_FILES.items():
        write(folder / "completions" / name, run(contents.program, "completions", shell))
    run(contents.program, "man", folder / "man")

    if platform.npm_os == "win32":
        shutil.make_archive(str(out / folder.name), "zip", scratch, folder.name)
    else:
        with tarfile.open(out / platform.archive, "w:gz") as archive:
            archive.add(folder, folder.name, filter=without_owner)


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    """Keeps an unpacking root from giving the files to whoever has the builder's user id."""
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry


def make_wheel(contents: Contents, scratch: Path, out: Path) -> None:
    """The wheel has no Python code. Installers put what is in `scripts` on `PATH`."""
    folder = scratch / "wheel"
    copy_program(contents.program, folder / f"skillstow-{VERSION}.data" / "scripts" / contents.platform.program)
    info = folder / f"skillstow-{VERSION}.dist-info"
    contents.write_licences(info / "licenses")
    fields = [
        "Metadata-Version: 2.4",
        "Name: skillstow",
        f"Version: {VERSION}",
        f"Summary: {CRATE['description']}",
        f"License-Expression: {CRATE['license']}",
        *[f"License-File: {name}" for name in contents.licences],
        "Description-Content-Type: text/markdown",
    ]
    write(info / "METADATA", "\n".join(fields) + "\n\n" + (ROOT / "README.md").read_text(encoding="utf-8"))
    write(
        info / "WHEEL",
        f"Wheel-Version: 1.0\nGenerator: skillstow\nRoot-Is-Purelib: false\nTag: py3-none-{contents.platform.wheel_tag}\n",
    )
    run(sys.executable, "-m", "wheel", "pack", folder, "--dest-dir", out)


def pack_for_npm(folder: Path, fields: dict[str, Any], out: Path) -> None:
    common = {"version": VERSION, "description": CRATE["description"], "license": f"({CRATE['license']})"}
    write(folder / "package.json", json.dumps(common | fields, indent=2) + "\n")
    run("npm", "pack", "--silent", "--pack-destination", out, folder)


def make_npm_platform_package(contents: Contents, scratch: Path, out: Path) -> None:
    """npm installs only the one of these whose `os` and `cpu` fit, so no install script is needed."""
    platform = contents.platform
    folder = scratch / "npm"
    copy_program(contents.program, folder / platform.program)
    contents.write_licences(folder)
    fields: dict[str, Any] = {
        "name": platform.npm_name,
        "os": [platform.npm_os],
        "cpu": [platform.npm_cpu],
        # Yarn would otherwise leave the program inside a zip file.
        "preferUnplugged": True,
    }
    if platform.npm_os == "linux":
        fields["libc"] = ["glibc"]
    pack_for_npm(folder, fields, out)


def build(platform: Platform, program: Path | None, out: Path) -> None:
    cargo = json.loads(run("cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", platform.target))
    contents = Contents(
        platform=platform,
        program=program or compile_program(platform, Path(cargo["target_directory"])),
        licences=licence_files(cargo["packages"]),
    )
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        make_archive(contents, Path(scratch), out)
        make_wheel(contents, Path(scratch), out)
        make_npm_platform_package(contents, Path(scratch), out)


def make_npm_main_package(platforms: list[Platform], homepage: str, out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        copy_program(HERE / "launcher.js", folder / "launcher.js")
        for name in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"]:
            shutil.copyfile(ROOT / name, folder / name)
        fields = {
            "name": "skillstow",
            "homepage": homepage,
            "bin": {"skillstow": "launcher.js"},
            "engines": {"node": ">=18"},
            "optionalDependencies": {platform.npm_name: VERSION for platform in platforms},
        }
        pack_for_npm(folder, fields, out)


def install_script(platforms: list[Platform], download_url: str, out: Path) -> str:
    checksums = [f"{sha256(out / platform.archive)}  {platform.archive}" for platform in platforms]
    script = (HERE / "install.sh").read_text(encoding="utf-8")
    return (
        script.replace("@VERSION@", VERSION)
        .replace("@DOWNLOAD_URL@", download_url)
        .replace("@CHECKSUMS@", "\n".join(checksums))
    )


def homebrew_formula(platforms: list[Platform], homepage: str, download_url: str, out: Path) -> str:
    lines = []
    for npm_os, system_block in {"darwin": "on_macos", "linux": "on_linux"}.items():
        of_system = [platform for platform in platforms if platform.npm_os == npm_os]
        if not of_system:
            continue
        lines.append(f"  {system_block} do")
        for platform in of_system:
            lines.append("    on_arm do" if platform.npm_cpu == "arm64" else "    on_intel do")
            lines.append(f'      url "{download_url}/{platform.archive}"')
            lines.append(f'      sha256 "{sha256(out / platform.archive)}"')
            lines.append("    end")
        lines.append("  end\n")
    formula = (HERE / "formula.rb.in").read_text(encoding="utf-8")
    return (
        formula.replace("@HOMEPAGE@", homepage).replace("@VERSION@", VERSION).replace("@DOWNLOADS@", "\n".join(lines))
    )


def finish(homepage: str, download_url: str, out: Path) -> None:
    platforms = [platform for platform in PLATFORMS if (out / platform.archive).exists()]
    if not platforms:
        sys.exit(f"{out} has no archive of version {VERSION}; run `build` first")
    make_npm_main_package(platforms, homepage, out)
    write(out / "install.sh", install_script(platforms, download_url, out))
    write(out / "skillstow.rb", homebrew_formula(platforms, homepage, download_url, out))
    files = [file for file in sorted(out.iterdir()) if file.name != "SHA256SUMS"]
    write(out / "SHA256SUMS", "".join(f"{sha256(file)}  {file.name}\n" for file in files))


def main() -> None:
    platforms = {platform.target: platform for platform in PLATFORMS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "target" / "packages", help="the folder for the packages")
    steps = parser.add_subparsers(dest="step", required=True)
    build_step = steps.add_parser("build", help="package the platform that this machine is")
    build_step.add_argument("target", choices=platforms)
    build_step.add_argument("--program", type=Path, help="package this program, and compile nothing")
    finish_step = steps.add_parser("finish", help="add what names all platforms")
    finish_step.add_argument("--homepage", required=True, help="the project's page")
    finish_step.add_argument("--download-url", required=True, help="where the files of this folder will be served")
    arguments = parser.parse_args()

    out = arguments.out.resolve()
    try:
        if arguments.step == "build":
            build(platforms[arguments.target], arguments.program and arguments.program.resolve(), out)
        else:
            finish(arguments.homepage, arguments.download_url.rstrip("/"), out)
    except subprocess.CalledProcessError as failure:
        sys.exit(str(failure))


if __name__ == "__main__":
    main()

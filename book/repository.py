"""The repository's address, from ``AFFECTLIB_REPOSITORY`` or else from the git remote called origin."""

import os
import re
import shutil
import subprocess
from pathlib import Path

VARIABLE = "AFFECTLIB_REPOSITORY"
# A web or SSH address. What stands before the @ may be a password, and is never kept.
REMOTE = re.compile(
    r"(?:(?P<scheme>https?|ssh|git)://)?(?:[^/]*@)?(?P<host>[\w-]+(?:\.[\w-]+)+)(?(scheme)(?P<port>:\d+)?/|:)"
    r"(?P<path>(?:[\w.-]+/)+\w[\w.-]*?)(?:\.git)?/?",
    re.ASCII,
)


def web_address(remote: str) -> str | None:
    """None for what is no such address, such as a folder."""
    parts = REMOTE.fullmatch(remote.strip())
    if parts is None:
        return None
    if parts["scheme"] in ("http", "https"):
        return f"{parts['scheme']}://{parts['host']}{parts['port'] or ''}/{parts['path']}"
    return f"https://{parts['host']}/{parts['path']}"


def _git(folder: Path, *arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True).stdout.strip()


def address(folder: Path) -> str | None:
    """That of the project in or around `folder`."""
    if given := os.environ.get(VARIABLE):
        if web_address(given) is None:
            raise ValueError(f"{VARIABLE} must look like https://github.com/owner/project.")
        return web_address(given)
    if shutil.which("git") is None:
        return None
    top = Path(_git(folder, "rev-parse", "--show-toplevel"))
    # An unpacked copy may lie inside another project's repository.
    is_ours = top.is_absolute() and (top / "book" / "repository.py").exists()
    return web_address(_git(folder, "config", "remote.origin.url")) if is_ours else None


def is_on_github(address: str) -> bool:
    return address.startswith("https://github.com/")

import subprocess

import pytest


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files below a fresh working folder."""
    monkeypatch.chdir(tmp_path)

    def written(name, text, encoding="utf-8"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return written


@pytest.fixture
def git(write, tmp_path, monkeypatch):
    """Runs git in that folder, which is a new repository."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "absent"))
    for role in "AUTHOR", "COMMITTER":
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")

    def run(*arguments):
        subprocess.run(["git", *arguments], cwd=tmp_path, check=True, capture_output=True)

    run("init", "-b", "main")
    return run

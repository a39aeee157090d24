"""`check --since` across repositories, against real git."""

from pathlib import Path

import pytest

import coherence

# The second line has a mark.
OLD = "Ana bought a boat.\nSnow fell.\n"
NEW = OLD + "Cheese melts.\n"


def places(*files, since="main"):
    rows = coherence.check(files, method="entity-graph", knowledge=False, since=since)
    return [f"{row.path}:{row.line}" for row in rows]


@pytest.fixture
def commit(git):
    def commit(*folders):
        for folder in folders or ".":
            if not Path(folder, ".git").exists():
                git("init", "-b", "main", folder)
            git("-C", folder, "add", "."), git("-C", folder, "commit", "--allow-empty", "-m", "more")

    return commit


@pytest.fixture
def submodules(write, git, commit):
    """`main` has `lib`, which has `deep`. HEAD is on a branch of it."""
    for name in "lib/a.md", "lib/b.md", "lib/same.md", "lib/deep/a.md":
        write(name, OLD)
    commit("lib/deep"), git("init", "-b", "main", "lib")
    git("-C", "lib", "submodule", "add", "./deep", "deep"), commit("lib")
    git("submodule", "add", "./lib", "lib"), git("submodule", "absorbgitdirs")
    commit(), git("switch", "-c", "ours")


def test_a_submodule_is_compared_with_the_commit_that_was_recorded(submodules, write, commit, monkeypatch):
    assert places(".") == []
    write("lib/a.md", NEW), write("lib/deep/a.md", NEW), commit("lib/deep", "lib", ".")
    write("lib/b.md", NEW), write("lib/new.md", OLD)
    expected = ["lib/a.md:3", "lib/b.md:3", "lib/deep/a.md:3", "lib/new.md:2"]
    assert sorted(places(".")) == sorted(places("lib")) == expected
    assert places("lib/deep/a.md") == ["lib/deep/a.md:3"]
    with monkeypatch.context() as hook:
        hook.setenv("GIT_INDEX_FILE", str(Path(".git/index").absolute()))
        assert sorted(places(".")) == expected
    monkeypatch.chdir("lib")
    assert places(".") == ["b.md:3", "new.md:2"]


def test_a_moved_submodule_is_compared_with_its_old_self(submodules, write, git):
    git("mv", "lib", "moved"), write("moved/a.md", NEW)
    assert places(".") == ["moved/a.md:3"]


def test_a_submodule_that_lacks_the_recorded_commit_counts_whole(write, git, commit, caplog):
    write("lib/a.md", OLD), commit("lib", ".")
    git("-C", "lib", "commit", "--amend", "-m", "other")
    git("-C", "lib", "reflog", "expire", "--expire=now", "--all"), git("-C", "lib", "gc", "--prune=now")
    assert places(".") == ["lib/a.md:2"] and "count whole. Fetch it there." in caplog.text


def test_a_new_repository_counts_whole_unless_it_is_ignored(write, git, commit):
    write(".gitignore", "vendor/"), commit()
    for name in "added", "nested", "vendor/lib":
        write(f"{name}/a.md", OLD), commit(name)
    git("add", "added"), write("vendor/lib/a.md", NEW)
    assert places(".") == places("added", "nested/a.md") == ["added/a.md:2", "nested/a.md:2"]
    assert places("vendor/lib") == ["vendor/lib/a.md:3"]


def test_a_worktree_has_its_own_merge_base(write, git, commit):
    write("a.md", OLD), commit(), git("worktree", "add", "tree")
    write("tree/a.md", NEW), commit("tree")
    assert places(".") == places("tree") == ["tree/a.md:3"]


def test_a_link_stands_for_its_file(write, commit, tmp_path_factory):
    (outside := tmp_path_factory.mktemp("outside") / "a.md").write_text(OLD)
    write("same.md", OLD), write("edited.md", OLD), Path("docs").mkdir()
    Path("docs/edited.md").symlink_to("../edited.md"), Path("docs/far.md").symlink_to(outside)
    commit(), write("edited.md", NEW), Path("docs/same.md").symlink_to("../same.md")
    assert places("docs", "same.md") == ["docs/edited.md:3", "docs/far.md:2"]
    assert places("docs/far.md") == ["docs/far.md:2"]
    with pytest.raises(coherence.UsageError, match="needs a git repository"):
        places(outside)


def test_no_merge_base_is_an_error(run, write, git, commit, tmp_path, monkeypatch):
    write("a.md", OLD), commit(), git("branch", "ours"), commit(), git("switch", "ours")
    write("a.md", NEW), commit()
    git("clone", "--depth", "1", "--no-single-branch", tmp_path.as_uri(), "clone")
    monkeypatch.chdir("clone")
    result = run("check", ".", "--since", "origin/main", "--method", "entity-graph")
    assert result.exit_code == 2 and "no merge base" in result.stderr and "--unshallow" in result.stderr
    git("-C", "clone", "fetch", "--unshallow")
    assert places(".", since="origin/main") == ["a.md:3"]
    git("-C", "clone", "checkout", "--orphan", "apart"), git("-C", "clone", "commit", "-m", "apart")
    with pytest.raises(coherence.UsageError, match="shares no history"):
        places(".", since="origin/main")


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("Ana rows.\nAna saw snow.\nSnow fell.\n", "Ana rows.\nSnow fell.\n", [2]),
        ("Ana rows.\n\nAna saw snow.\n\n<!-- -->\n\nSnow fell. Tea boils.\n", "Ana rows.\n\n<!-- -->\n\nSnow fell. Tea boils.\n", [5]),
        ("Ana rows. Ana saw snow.\nSnow fell.\n", "Ana rows.\nSnow fell.\n", [2]),
        ("Ana woke. Ana rows.\nSnow fell.\n", "Ana rows.\nSnow fell.\n", []),
        ("Ana rows well.\nSnow fell.\n", "Ana rows.\nSnow fell.\n", []),
        ("Ana rows.\n\n\nSnow fell.\n", "Ana rows.\n\nSnow fell.\n", []),
    ],
    ids=["line", "paragraph", "end of a line", "start of a line", "word", "blank line"],
)  # fmt: skip
def test_the_sentence_after_a_deletion_counts_as_changed(write, commit, old, new, lines):
    write("a.md", old + "Cheese melts.\n"), commit(), write("a.md", new + "Cheese melts.\n")
    assert places("a.md") == [f"a.md:{line}" for line in lines]

"""A real git, whatever the user's own settings are."""

import subprocess

from support.needs import need_program


def git(*words, check=True):
    settings = ("-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "commit.gpgsign=false")
    words = [need_program("git"), *settings, *map(str, words)]
    return subprocess.run(words, check=check, capture_output=True, text=True)


def commit_all():
    """Returns the files that git then tracks."""
    git("init", "-b", "main")
    git("add", "-A")
    git("commit", "--allow-empty", "-m", "all")
    return git("ls-files").stdout.splitlines()


def on_two_branches(first, second):
    """Returns the exit code of their merge."""
    commit_all()
    for branch, work in (("one", first), ("two", second)):
        git("checkout", "-b", branch, "main")
        work()
        commit_all()
    return git("merge", "one", check=False).returncode

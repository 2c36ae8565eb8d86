"""Git, in the current folder, for an agent whose versions are told apart by its checkout."""

import subprocess


def git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout.strip()


def commit_all():
    for arguments in (["init"], ["add", "."], ["commit", "-m", "First"]):
        git(*arguments)

import json

import pytest

on_every_forge = pytest.mark.parametrize("forge", ["gitea", "github", "gitlab"], indirect=True)
on_stand_ins = pytest.mark.parametrize("forge", ["github", "gitlab"], indirect=True)
BY_REQUEST = {"land": "pull-request", "base": "main"}


def planned(p, **options):
    """Each ticket's row in `andon plan`."""
    return {row["ticket"]: row for row in json.loads(p.andon("plan", "--all", "--json", **options).stdout)["tickets"]}


def only_pull(forge):
    (number,) = forge.pulls()
    return number

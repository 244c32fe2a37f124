"""Edit the teams in the user's settings, leaving the rest of the file as it was written."""

from collections.abc import Sequence

from filelock import FileLock

from brain_inject.bank.settings import save_user_settings, user_settings
from brain_inject.errors import UsageError
from brain_inject.store.limits import check_text
from brain_inject.system.home import Home


def change_team(
    home: Home, name: str, *, joining: Sequence[str] = (), leaving: Sequence[str] = ()
) -> None:
    """Add and remove agents by id. A team is made by its first member and goes with its last."""
    check_text("a team's name", name)
    home.config.mkdir(parents=True, exist_ok=True)
    with FileLock(home.settings.with_suffix(".lock")):
        teams: dict[str, list[str]] = {}
        for team in user_settings(home).teams:
            teams.setdefault(team.name, []).extend(team.agents)
        members = teams.get(name, [])
        if non_members := set(leaving) - set(members):
            raise UsageError(f"{min(non_members)} is not in the team {name!r}")
        teams[name] = [a for a in dict.fromkeys([*members, *joining]) if a not in leaving]
        tables = [{"name": n, "agents": agents} for n, agents in teams.items() if agents]
        save_user_settings(home, teams=tables or None)

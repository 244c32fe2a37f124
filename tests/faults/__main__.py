"""The fault run:  unshare --map-root-user --mount python -m tests.faults"""

import argparse
import sys
from contextlib import ExitStack

from tests.faults.disk import Volume
from tests.faults.findings import failings, lateness_and_growth, report
from tests.faults.run import FaultRun
from tests.learning.local_model import LocalModel
from tests.rigs.environment import temporary_home
from tests.rigs.user import User


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompts", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--untimed", action="store_true", help="judge neither time nor memory")
    asked = parser.parse_args()
    with ExitStack() as stack:
        enter = stack.enter_context
        home, model = enter(temporary_home()), enter(LocalModel())
        volume = enter(Volume(home / "disk"))
        user = enter(User(home, BRAIN_INJECT_HOME=str(volume.folder / "state")))
        user.forks = False  # a forked daemon would hold the memory of another process
        user.configure(learn_model="small", learn_url=f"{model.url}/v1")
        run = FaultRun(user, volume, asked.prompts, asked.seed)
        for bank in run.banks:
            enter(bank.store)
        run.play()
        print(*report(run), sep="\n")  # noqa: T201
        found = [*failings(run), *([] if asked.untimed else lateness_and_growth(run))]
    sys.exit("\n".join(found) or 0)


main()

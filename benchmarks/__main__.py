"""Rerun every figure in the docs.

python -m benchmarks DATA [--work FOLDER] [--program PATH] [--qmd PATH] [--model FOLDER]
"""

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks import gate, search, speed

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--work", type=Path, default=Path(".cache/benchmarks"))
parser.add_argument("--model", help="another model: its name, or its folder")
speed.add_options(parser)
asked = parser.parse_args()

gate.report(asked.data, asked.work, picture=Path(__file__).with_name("gate.png"))
if asked.model:
    gate.report_on_model(asked.data, asked.work, asked.model)
search.report(asked.data, asked.work)
speed.report(asked.data, asked.work, asked.program, asked.qmd)
for command in (
    ["work", asked.data, "--work", asked.work],
    ["feedback", asked.data, "--work", asked.work],
    ["tidy", asked.data, "--work", asked.work],
    ["learning_cost", asked.data],
    ["redaction", asked.data],
    ["languages", "--work", asked.work],
    ["scaling"],
    ["store"],
    ["synthesis"],
):
    name, *arguments = command
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)

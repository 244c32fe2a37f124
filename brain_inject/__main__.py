"""`python -m brain_inject`."""

from brain_inject.cli import main

main()

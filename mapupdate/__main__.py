"""`python -m mapupdate`."""

from mapupdate.cli import main

main()

"""``python -m mrf``."""

from mrf.cli import main

if __name__ == "__main__":
    main(prog_name="mrf")

"""`rig`, and `python -m rig`."""

from rig.process import tune_process, write_utf_8
from rig.stopping import hold_signals


def main() -> None:
    hold_signals()  # before anything slow is imported, and until an earlier verdict is out of the way
    tune_process()
    write_utf_8()
    from rig import cli

    cli.main()


if __name__ == "__main__":
    main()

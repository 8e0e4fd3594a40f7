"""`rig`, and `python -m rig`."""

from rig.process import tune_process
from rig.stopping import hold_signals
from rig.streams import even_out_streams


def main() -> None:
    hold_signals()  # before anything slow is imported, and until an earlier verdict is out of the way
    tune_process()
    even_out_streams()
    from rig import cli

    cli.main()


if __name__ == "__main__":
    main()

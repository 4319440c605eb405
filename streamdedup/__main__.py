"""The program: tunes the process, as a library may not, then runs the command line."""

import gc
import os
import sys


def main() -> None:
    # Starting BLAS threads doubles the time that NumPy takes to load, and one command uses them.
    if sys.argv[1:2] != ["related"]:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A batch makes many small objects and no cycles; the default would walk them over and over.
    gc.set_threshold(100_000)
    from streamdedup import cli

    gc.freeze()  # the modules need no walking either
    cli.main(prog_name="streamdedup")


if __name__ == "__main__":
    main()

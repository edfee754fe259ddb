"""What tracking adds to a plain cell with 1 GB in scope, and how long a 500-cell notebook takes to crystallize."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.io import capture_output
from traitlets.config import Config

from .harness import Row, side_by_side
from .loopback import serving


def rows() -> Iterator[Row]:
    config = Config({"HistoryManager": {"hist_file": ":memory:"}})
    shells = {"untracked": InteractiveShell(config=config), "ours": InteractiveShell.instance(config=config)}
    ours, numbers = shells["ours"], itertools.count()

    def run(shell: InteractiveShell, cell: str) -> None:
        shell.run_cell(cell, store_history=True).raise_error()

    with serving() as base, capture_output():
        for shell in shells.values():
            run(shell, "import numpy, pandas; big = pandas.DataFrame(numpy.ones((2**24, 8)))")
        run(ours, f"%load_ext rote_jupyter\nfirst = %rote GET {base}")
        cell = "rows_{0} = len(big) + {0}\nhead = big.iloc[:{0}]"
        taken = side_by_side(
            {n: lambda s=s: run(s, cell.format(next(numbers))) for n, s in shells.items()}, 200
        )
        run(ours, "%reload_ext rote_jupyter\n%rote init long\nv0 = 0")
        for n in range(1, 500):
            call = f"r{n} = %rote GET {base}/items/$v{n - 1}\nv{n} = r{n}[1]['id'] + {n}"
            run(
                ours,
                call
                if n % 5 == 0
                else f"parts = [v{n - 1}, {n}]\nparts.append(len(parts))\nv{n} = sum(parts) % 97",
            )
        crystallizing = side_by_side({"": lambda: run(ours, "%rote crystallize long --target v499")}, 5)[""]
    yield Row(
        "Tracking a plain cell, added time", taken["ours"] - taken["untracked"], {"the limit": 0.001}, 1
    )
    yield Row("Crystallize a 500-cell notebook", crystallizing, {"the limit": 1.0}, 1)

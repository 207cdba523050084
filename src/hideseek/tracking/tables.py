"""Tables on disk. They are the truth that W&B mirrors."""

from pathlib import Path

import pandas as pd

from hideseek.config.files import TRANSFER_TABLES
from hideseek.config.transfer import SCRATCH
from hideseek.core.serialization import write_atomically


def write_table(path: Path, table: pd.DataFrame) -> None:
    with write_atomically(path) as scratch:
        table.to_csv(scratch, index=False)


def read_table(path: Path) -> pd.DataFrame:
    # A run or a lesson may be called "007" or "NA".
    return pd.read_csv(path, dtype={"run": str, "lesson": str}, keep_default_na=False, na_values=[""])


class Tables:
    """A study's joined tables by name, cut down to some runs, in their order. Transfer's untrained arm always stays."""

    def __init__(self, folder: Path, runs: list[str] | None = None) -> None:
        self._folder, self._runs = folder, runs

    def __getitem__(self, name: str) -> pd.DataFrame:
        table = read_table(self._folder / f"{name}.csv")
        if self._runs is None:
            return table
        shown = [SCRATCH, *self._runs] if name in TRANSFER_TABLES else self._runs
        place = table["run"].map({run: at for at, run in enumerate(shown)}).dropna()
        return table.loc[place.sort_values(kind="stable").index].reset_index(drop=True)

    def own(self, name: str) -> pd.DataFrame:
        """Without the rows of the policies that a run took over from the one that it continues."""
        table, runs = self[name], self["runs"]
        if table.empty or "continues" not in runs:
            return table
        taken_over = runs["continues"].astype("string").str.extract(r" at step (\d+)", expand=False).astype(float)
        return table[~(table["env_steps"] <= table["run"].map(taken_over.groupby(runs["run"]).max()))]


def gaps_as_none(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).where(table.notna(), None)

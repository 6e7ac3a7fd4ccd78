"""What an experiment is given."""

from typing import Any, TypeVar

import rates

T = TypeVar("T")
# What `compute` returns: numbers, text, arrays and sweep results, in dictionaries and lists.
Numbers = dict[str, Any]


class Run:
    """The settings of one run. It notes which are read, so that changing one redoes only what used it."""

    def __init__(self, seed: int = 0, dtype: str = "float32", size: str = "small") -> None:
        self.settings: dict[str, Any] = {"seed": seed, "dtype": dtype, "size": size}
        self.used: set[str] = set()

    def _read(self, name: str) -> Any:
        self.used.add(name)
        return self.settings[name]

    @property
    def seed(self) -> int:
        return self._read("seed")

    @property
    def dtype(self) -> str:
        return self._read("dtype")

    def size(self, small: T, large: T) -> T:
        """`large` in a run for publication, and otherwise `small`."""
        return large if self._read("size") == "large" else small

    def sweep(self, *arguments: Any, **options: Any) -> "rates.SweepResult":
        """`rates.sweep` with this run's seed and dtype."""
        return rates.sweep(
            *arguments, **{"seed": self.seed, "dtype": self.dtype, "progress": False, **options}
        )

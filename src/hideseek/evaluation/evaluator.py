"""Episodes between two policies on a fixed list of layouts: their statistics, behaviours and recordings."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from torch import Tensor

from hideseek.config.game import Game
from hideseek.core.rng import make_rng
from hideseek.envs.hide_and_seek.env import GameFactory, HideAndSeek
from hideseek.envs.wrappers.recorder import EpisodeRecorder, Episodes
from hideseek.envs.wrappers.torch_env import TorchEnv
from hideseek.evaluation.behaviours.detector import detect_behaviours
from hideseek.evaluation.matches import play_episodes
from hideseek.evaluation.strategies import BEHAVIOURS, EXPLOITS
from hideseek.layouts.records import Layouts
from hideseek.layouts.samplers import StoredLayoutSampler
from hideseek.rl.models.networks import TeamPolicies
from hideseek.sim.backends import DEFAULT_ENGINE, Engine

BATCH_WORLDS = 256  # bounds the memory of a recording
ANY_EPISODE = "any"


@dataclass(frozen=True)
class Evaluation:
    """The result of `Evaluator.evaluate_behaviours`."""

    table: pd.DataFrame  # a row per layout, NaN where the episode became unstable
    examples: dict[str, list[Episodes]]  # the first episodes that show each behaviour or exploit, and ANY_EPISODE


@dataclass(frozen=True)
class Evaluator:
    """Plays one episode per layout. `purpose` and `seed` fix the sampling noise, so results can be paired by layout."""

    game: Game
    layouts: Layouts
    seed: int
    purpose: str = "trial"  # hashed into the seed
    alter: Callable[[TorchEnv, Tensor], None] | None = None  # modifies the actions in place before each step
    make_game: GameFactory = HideAndSeek
    engine: Engine = DEFAULT_ENGINE

    def evaluate_statistics(self, hiders: TeamPolicies, seekers: TeamPolicies) -> pd.DataFrame:
        """Return the game's statistics, a row per layout."""
        tables = [
            self._play_batch(TorchEnv(self._build_env(start)), hiders, seekers, start) for start in self._batch_starts
        ]
        return pd.concat(tables, ignore_index=True)

    def evaluate_behaviours(self, hiders: TeamPolicies, seekers: TeamPolicies, example_count: int = 1) -> Evaluation:
        """Return the game's statistics with a flag for each behaviour, and up to `example_count` episodes of each."""
        tables = []
        examples: dict[str, list[Episodes]] = defaultdict(list)
        for start in self._batch_starts:
            statistics, episodes = self._record_batch(hiders, seekers, start)
            is_stable = statistics.notna().any(axis=1)
            flags = detect_behaviours(episodes).astype(float).where(is_stable, axis=0)
            tables.append(statistics.join(flags))
            masks = {ANY_EPISODE: is_stable} | {name: flags[name] == 1 for name in BEHAVIOURS + EXPLOITS}
            for name, mask in masks.items():
                missing_count = example_count - len(examples[name])
                examples[name] += [episodes[[index]] for index in np.flatnonzero(mask)[:missing_count]]
        return Evaluation(pd.concat(tables, ignore_index=True), examples)

    def record_episodes(self, teams: TeamPolicies) -> Episodes:
        """Return self-play episodes on the first BATCH_WORLDS layouts."""
        return self._record_batch(teams, teams, 0)[1]

    @property
    def _batch_starts(self) -> range:
        return range(0, len(self.layouts), BATCH_WORLDS)

    def _build_env(self, start: int) -> HideAndSeek:
        layouts = self.layouts[start : start + BATCH_WORLDS]
        return self.make_game(self.game, StoredLayoutSampler(layouts), len(layouts), self.engine)

    def _record_batch(self, hiders: TeamPolicies, seekers: TeamPolicies, start: int) -> tuple[pd.DataFrame, Episodes]:
        recorder = EpisodeRecorder(self._build_env(start))
        return self._play_batch(recorder, hiders, seekers, start), recorder.episodes

    def _play_batch(self, env: TorchEnv, hiders: TeamPolicies, seekers: TeamPolicies, start: int) -> pd.DataFrame:
        policies = {team: (seekers if team == "seekers" else hiders).get_policy(team) for team in env.spec.teams}
        alter = partial(self.alter, env) if self.alter else None
        return play_episodes(env, policies, make_rng(self.purpose, self.seed, start), alter)

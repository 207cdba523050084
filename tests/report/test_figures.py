import pandas as pd
import pytest

from hideseek.report.figures import STEPS, curves


@pytest.mark.parametrize(
    ("seeds", "stated"), [((3, 3), "(3 per run)"), ((3, 1), "(1 to 3 per run)"), ((1, 1), "One seed per run")]
)
def test_a_caption_counts_the_seeds_of_every_panel(seeds, stated):
    rows = [
        {"run": "a", "metric": f"panel {panel}", "seed": seed, STEPS: steps, "value": seed + steps}
        for panel, count in enumerate(seeds)
        for seed in range(count)
        for steps in (1, 2)
    ]
    assert stated in curves(pd.DataFrame(rows), "").caption

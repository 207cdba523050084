import pytest

from hideseek.config.overrides import HANDED_OVER, from_snakemake, hand_over, parse_settings
from hideseek.config.study_file import load_study
from hideseek.core.errors import InputError

STUDY = "game: full\nintrinsic: rnd\nruns: {a: {steps: 1M}, b: {steps: 2M, ppo: {clip: 0.3}}}"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "à b.yaml").write_text(STUDY)
    return tmp_path / "à b.yaml"


def test_nested_settings_mean_what_they_say(path):
    settings = ["ppo.adam_rate=3e-4", "ppo.clip = 0.1", "runs.a.steps=20M", "game.physics=exact", "seeds=[1, 2]"]
    settings += ["intrinsic=null", "policy.watch_while_waiting=false"]
    runs = load_study(*from_snakemake([], {HANDED_OVER: hand_over(path, settings).partition("=")[2]}, [])).runs
    a, b = runs["a"], runs["b"]
    assert (a.ppo.adam_rate, a.ppo.clip, b.ppo.clip, a.steps, b.steps) == (0.0003, 0.1, 0.3, 20_000_000, 2_000_000)
    assert (a.game.name, a.game.physics, a.seeds, a.intrinsic) == ("full", "exact", (1, 2), None)
    assert a.policy.watch_while_waiting is False


def test_null_arrives_from_snakemake_as_text(path):
    study = load_study(*from_snakemake([path], {"runs": {"a": {"intrinsic": "null"}}}, []))
    assert [run.intrinsic for run in study.runs.values()] == [None, "rnd"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("steps", "takes key=value"),
        ("steps=", "takes key=value"),
        ("seeds=[1,", "not a YAML value"),
        ("ppo.clipp=0.1", "did you mean 'clip'"),
        ("ppo.discount=2", "ppo.discount: .*less than or equal to 1"),
        ("steps=5M", "every run sets its own, so override runs.a.steps"),
    ],
)
def test_a_bad_setting_is_named(path, setting, message):
    with pytest.raises(InputError, match=message):
        load_study([path], parse_settings([setting]))


@pytest.mark.parametrize("line", ["--configfile a --configfile b", "--config a=1 -C b=2", "--config=a=1 --config b=2"])
def test_a_repeated_option_that_snakemake_would_drop_is_refused(line):
    with pytest.raises(InputError, match="give it once"):
        from_snakemake([], {}, line.split())


def test_the_default_studys_runs_do_not_survive_a_users_file(path):
    assert list(load_study(*from_snakemake([path], {}, [])).runs) == ["a", "b"]

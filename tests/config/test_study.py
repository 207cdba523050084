from pathlib import Path

import pytest

from hideseek.config.files import workflow_root
from hideseek.config.plan import Plan
from hideseek.config.study_file import load_study
from hideseek.core.errors import InputError


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **overrides):
        (tmp_path / "my study.yaml").write_bytes(text.encode(encoding))
        return load_study([tmp_path / "my study.yaml"], overrides)

    return load


@pytest.mark.parametrize("path", sorted((workflow_root() / "config").glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_studies_load(path):
    assert load_study([path]).name == path.stem


def test_an_empty_file_is_one_default_run(load):
    study = load("# nothing yet\nppo:\n")
    assert (study.name, list(study.runs)) == ("my-study", ["quadrant"])
    assert study.runs["quadrant"].game.episode_steps == 80


def test_runs_inherit_the_top_level_and_override_it_key_by_key(load):
    study = load("""
        game: {name: full, hiders: 2}
        ppo: {entropy: 0.5, passes: 2}
        seeds: [1, 2]
        runs:
          plain:
          off: {game: {physics: exact}, ppo: {passes: 3}, policy: paper, seeds: [7]}
          "32": {game: quadrant}
    """)
    plain, changed = study.runs["plain"], study.runs["off"]
    assert (plain.seeds, plain.ppo.passes, plain.game.seekers, plain.game.hiders) == ((1, 2), 2, (1, 3), (2, 2))
    assert (changed.seeds, changed.ppo.passes, changed.ppo.entropy, changed.policy.memory) == ((7,), 3, 0.5, "lstm")
    assert (changed.game.name, changed.game.physics, study.runs["32"].game.boxes) == ("full", "exact", (2, 2))


@pytest.mark.parametrize("steps", ["20M", "2e7", "20_000_000", "20000k", "0.02B", "'20 M'", "2.0e+7"])
def test_numbers_as_people_write_them(load, steps):
    run = load(f"steps: {steps}\nppo: {{adam_rate: 3e-4}}").runs["quadrant"]
    assert (run.steps, run.ppo.adam_rate) == (20_000_000, 0.0003)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(load, encoding):
    assert load("name: café\r\nsteps: 1M\r\n", encoding) == load("name: café\nsteps: 1M\n")


def test_an_accent_may_be_a_character_of_its_own(load):
    assert load("name: cafe\u0301").name == "café"


def test_command_line_overrides_arrive_as_text(load):
    run = load("policy: paper", policy={"shared_weights": "false"}, ppo={"clip": "0.5"}).runs["quadrant"]
    assert (run.policy.shared_weights, run.policy.memory, run.ppo.clip) == (False, "lstm", 0.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("step: 1M", "unknown key 'step'; did you mean 'steps'"),
        ("ppo: {entrpy: 0}", "ppo: unknown key 'entrpy'; did you mean 'entropy'"),
        ("runs: {a: {ppo: {discount: 1.5}}}", r"runs.a.ppo.discount: .* less than or equal to 1 \(got 1.5\)"),
        ("ppo: {clip: .nan}", "ppo.clip: .*finite"),
        ("ppo: {passes: true}", "ppo.passes: expected a number"),
        ("ppo: {worlds: 5}", r"shards \(2\) must divide worlds \(5\)"),
        ("ppo: 3", "ppo: expected a section"),
        ("steps: 1,500", "steps: .*integer"),
        ("steps: 1.5", "steps: .*integer"),
        ("steps: 1M\nsteps: 2M", 'duplicate key "steps"'),
        ("seeds: 3", "list the seeds themselves"),
        ("runs: {0.10: {}}", "put it in quotes"),
        ("name: 2027-02-30", "not valid YAML"),
        ("seeds: [1, 1]", "each only once"),
        ("game: {hiders: [3, 1]}", r"game.hiders: a range is \[fewest, most\]"),
        ("game: {name: full, boxes: 2}", "elongated_boxes asks for at least 3"),
        ("game: {preparation_steps: 80}", "fewer than episode_steps"),
        ("intrinsic: counts", "intrinsic: .*'count_box_positions'"),
        ("{intrinsic: rnd, game: {food: 5}}", "can have no food"),
        ("transfer: {pretrained: quadrnt}", "transfer.pretrained: .*did you mean 'quadrant'"),
        ("transfer: {pretrained: quadrant, tests: [locking]}", "transfer.tests.0: .*'lock_and_return'"),
        ("{runs: {a: {}, b: {}}, transfer: {pretrained: a, by_phase: b}}", "transfer.by_phase: there is no run 'b'"),
        ("{runs: {a: {}, b: {steps: 1M}}, transfer: {pretrained: [a, b]}}", "must have the same steps"),
        ("{runs: {a: {}, b: {policy: paper}}, transfer: {pretrained: [a, b]}}", "must have the same policy"),
        ("figures: {returns: [other]}", "figures.returns: there is no run 'other'"),
        ("{stored_tables: old, steps: 1M}", "no runs or transfer"),
        ("game: ful", "unknown game 'ful'"),
        ("name: ../elsewhere", "name: a name becomes a folder"),
        ("runs: {'a; rm x': {}}", "a name becomes a folder"),
        ("runs: {a: {}, A: {}}", "differ only in case"),
        ("- steps", "must hold `key: value` lines"),
        ("ppo:\n\tclip: 1", "not valid YAML"),
        ("steps: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a: &a [*a]", "nests deeper"),
        ("a: " + "[" * 5000, "nests deeper"),
        ("#" * 200_000, "larger than a study file may be"),
    ],
    ids=lambda value: value[:30],
)
def test_mistakes_are_named(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("{continues: frist, steps: 9M}", "no run 'frist' .*did you mean 'first'"),
        ("{continues: second, steps: 9M}", "no run 'second'"),
        ("{continues: first}", "steps counts those of first too"),
        ("{continues: first, steps: 9M, seeds: [0, 1]}", "first has no seed 1"),
        ("{continues: first, steps: 9M, game: {boxes: 3}}", "game.boxes must be the same"),
        ("{continues: first, steps: 9M, ppo: {worlds: 8}}", "ppo.worlds must be the same"),
        ("{continues: first, steps: 9M, policy: paper}", "policy must be the same"),
        ("{continues: first, steps: 9M, intrinsic: rnd}", "a self-play run can continue"),
    ],
)
def test_a_run_continues_only_what_it_can_take_over(load, second, message):
    with pytest.raises(InputError, match=f"runs.second.continues: .*{message}"):
        load(f"runs: {{first: {{}}, second: {second}}}")


def test_wandb_groups_seeds_and_never_other_settings(load):
    def arm(text, run="b", seed="0"):
        return Plan(load(text), Path()).context("phases {run} seed {seed}", {"run": run, "seed": seed}, 1).arm

    study = "runs: {a: {steps: 1M}, b: {continues: a}}"
    assert arm(study) == arm(f"seeds: [0, 1]\nthreads: 1\n{study}", seed="1") and arm(study).startswith("phases b ")
    others = (f"ppo: {{clip: 0.1}}\n{study}", f"steps: 9M\n{study}", study.replace("1M", "2M"))
    assert len({arm(text) for text in (study, *others)}) == 4

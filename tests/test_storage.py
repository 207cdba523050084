import pickle

import numpy as np
import pytest

from hideseek.core import versions
from hideseek.core.errors import InputError
from hideseek.core.serialization import DamagedFileError, load_arrays, save_arrays, write_atomically
from hideseek.results.checkpoints import get_step_path, list_saved_steps, load_newest_checkpoint, save_checkpoint

ARRAYS = {"weights": np.arange(600.0).reshape(20, 30).T, "count": np.array(3)}


@pytest.fixture
def path(tmp_path):
    save_arrays(tmp_path / "é x.safetensors", "policy", ARRAYS, {"steps": 12})
    return tmp_path / "é x.safetensors"


def test_arrays_and_metadata_round_trip(path):
    arrays, metadata = load_arrays(path, "policy")
    assert metadata == {"steps": 12}
    assert all(np.array_equal(arrays[name], ARRAYS[name]) for name in ARRAYS) and arrays["count"].shape == ()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-1],
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
        lambda data: data.replace(b": 12}", b": 13}"),
        lambda data: pickle.dumps(ARRAYS),
    ],
)
def test_damage_is_detected(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(DamagedFileError, match="damaged"):
        load_arrays(path, "policy")


def test_wrong_kind_or_newer_format_raises(path, monkeypatch):
    with pytest.raises(InputError, match="is a policy, not a bank"):
        load_arrays(path, "bank")
    monkeypatch.setitem(versions.FORMATS, "policy", 0)
    with pytest.raises(InputError, match="has policy format 1"):
        load_arrays(path, "policy")


def test_failed_write_keeps_the_old_file_and_removes_the_temporary_file(path):
    with pytest.raises(OSError, match="disk full"), write_atomically(path) as temporary_path:
        temporary_path.write_text("half")
        raise OSError("disk full")
    assert load_arrays(path, "policy")[1] == {"steps": 12}
    assert list(path.parent.iterdir()) == [path]


def test_damaged_newest_checkpoint_falls_back_to_the_previous_one(tmp_path):
    for steps in (10, 20, 30):
        save_checkpoint(tmp_path, steps, ARRAYS, {"steps": steps})
    assert list_saved_steps(tmp_path) == [20, 30]
    get_step_path(tmp_path, 30).write_bytes(b"torn")
    assert load_newest_checkpoint([tmp_path], 30)[1] == {"steps": 20}
    assert list_saved_steps(tmp_path) == [20]

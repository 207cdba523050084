"""`hideseek train --ranks`, as real processes."""

import ipaddress
import subprocess
import time
from contextlib import suppress

import psutil
from mini_study import HIDESEEK, prepare

TIMEOUT_S = 180


def list_listening_addresses(process):
    addresses = []
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            connections = member.net_connections("inet")
            addresses += [connection.laddr.ip for connection in connections if connection.status == psutil.CONN_LISTEN]
    return addresses


def test_local_ranks_listen_on_loopback_only_and_all_end_when_one_fails(tmp_path):
    directory = prepare(tmp_path / "study")
    launcher = psutil.Popen([*HIDESEEK, "train", "study.yaml", "--ranks", "2", "--set", "steps=1B"], cwd=directory)
    try:
        deadline = time.monotonic() + TIMEOUT_S
        while not any(directory.glob("results/*/runs/*/*/history/*/policies/*")):
            assert launcher.poll() is None and time.monotonic() < deadline
            time.sleep(0.1)
        addresses, ranks = list_listening_addresses(launcher), launcher.children()
        assert len(ranks) == 2 and len(addresses) >= 2
        assert all(ipaddress.ip_address(address).is_loopback for address in addresses)
        ranks[1].kill()
        assert launcher.wait(TIMEOUT_S) != 0
        assert not any(rank.is_running() for rank in ranks)
    finally:
        with suppress(psutil.NoSuchProcess):
            launcher.kill()


def test_a_rank_count_that_does_not_divide_the_shards_is_refused_at_once(tmp_path):
    command = [*HIDESEEK, "train", "study.yaml", "--ranks", "3"]
    result = subprocess.run(command, cwd=prepare(tmp_path / "study"), capture_output=True, text=True)
    assert result.returncode == 2 and result.stderr.count("(3) must divide ppo.shards (2)") == 1

import re
import shutil
from contextlib import closing, contextmanager

import pytest

from tests.support.commands import refusal, run
from tests.support.paths import DEMO_POLICY, ROOT
from tests.support.server import ServerProcess

EXAMPLE = ROOT / "deploy/nudge.toml"


@contextmanager
def serving(*arguments):
    with closing(ServerProcess(*arguments)) as server:
        yield server.read_address()


def test_the_example_runs_with_paths_relative_to_itself(tmp_path):
    config = shutil.copy(EXAMPLE, tmp_path)
    shutil.copytree(DEMO_POLICY, tmp_path / "policy")
    with serving("--config", config, "--listen", "127.0.0.1:0") as address:
        run("nudge", "--server", address, "session", "start", "a", "--policy", "pick-and-place")
    assert (tmp_path / "data/nudge.db").exists()


def test_every_key_that_the_example_shows_is_read(tmp_path):
    config = tmp_path / "nudge.toml"
    config.write_text(re.sub(r"^# (\w+ = )", r"\1", EXAMPLE.read_text(), flags=re.M))
    shutil.copytree(DEMO_POLICY, tmp_path / "policy")
    command = ["nudge-server", "--config", config, "--listen", "127.0.0.1:0"]
    assert str(tmp_path / "access") in refusal(*command)
    run("nudge-server", "access", "init", "access", cwd=tmp_path)
    assert "no bundle has the runtime 'worker'" in refusal(*command)


def test_a_flag_replaces_its_key_and_no_other(tmp_path):
    config = tmp_path / "nudge.toml"
    text = 'data = "unused"\npolicies = ["absent", "too"]\nlisten = "127.0.0.7:0"\n'
    config.write_text(text, encoding="utf-8-sig", newline="\r\n")
    flags = ["--data", tmp_path / "data", "--policy", DEMO_POLICY]
    with serving(*flags, "--config", config) as address:
        assert address.startswith("127.0.0.7:")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["data", "nudge.toml"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('lisen = "x"', "unknown key 'lisen'; did you mean 'listen'?"),
        ('policy = ["x"]', "did you mean 'policies'?"),
        ('log-level = "warn"', "did you mean 'log_level'?"),
        ("[network]", "the file has no [tables], and its keys are data, policies"),
        ("listen = 7470", "'listen' must be a string"),
        ('access = ""', "not empty"),
        ('policies = "x"', "'policies' must be a list"),
        ("workers = [7471]", "'workers' has an item that must be a string"),
        ('log_level = "loud"', "must be one of"),
        ('access = "~/access"', "only a shell expands"),
        ('data = "twice"', "not TOML"),
        ("device = cpu", "not TOML"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, line, message):
    config = tmp_path / "nudge.toml"
    config.write_text(f'# A lab.\ndata = "data"\n{line}\n')
    said = refusal("nudge-server", "--config", config)
    assert f"{config}:3: " in said
    assert message in said

"""The package as one part of someone else's process."""

import itertools
import signal
import socket
import subprocess
import sys

import pytest

import nudge
from tests.support.commands import run

CALLS = {
    "nudge": "assert nudge.Operator(address).status('stack').task == 'stack'",
    "torch": "assert torch.ones(2, 2).matmul(torch.ones(2)).sum() == 4",
    "grpc": "assert grpc.insecure_channel(address)"
    ".unary_unary('/grpc.health.v1.Health/Check')(b'', timeout=60) == b'\\x08\\x01'",
}


@pytest.mark.parametrize("order", list(itertools.permutations(CALLS)), ids="-".join)
def test_it_works_beside_torch_and_grpcio(server, desk, order):
    lines = [f"import {name}; {CALLS[name]}" for name in order] + list(CALLS.values())
    script = "\n".join([f"address = {server.address!r}", *lines, "print('done')"])
    assert run(sys.executable, "-c", script) == "done\n"


def test_it_imports_only_numpy_and_exports_only_its_entry():
    loaded = run(sys.executable, "-c", "import sys, nudge; print(*sys.modules)").split()
    assert not {"torch", "grpc", "gymnasium", "safetensors"} & set(loaded)
    symbols = run("nm", "--dynamic", "--defined-only", nudge._native.__file__)
    assert [line.split()[-1] for line in symbols.splitlines()] == ["PyInit__native"]


@pytest.mark.parametrize(
    "call",
    [
        "nudge.Robot(address, task='stack', policy=policy, connect_timeout=1000)",
        "nudge.Robot(address, task='stack', policy=policy, connect_timeout=0).sync(1000)",
        "nudge.Operator(address).wait('stack')",
    ],
)
def test_other_threads_run_during_a_wait_and_ctrl_c_ends_it(call, bundle):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        script = f"""
import signal, sys, threading, nudge
signal.signal(signal.SIGINT, signal.default_int_handler)
address, policy = "127.0.0.1:{mute.getsockname()[1]}", {str(bundle.folder)!r}
threading.Thread(target=lambda: print(input(), flush=True)).start()
try:
    {call}
except KeyboardInterrupt:
    sys.exit(7)
"""
        with subprocess.Popen(
            [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as child:
            mute.settimeout(60)
            with mute.accept()[0]:
                print("echo", file=child.stdin, flush=True)
                assert child.stdout.readline() == "echo\n"
                child.send_signal(signal.SIGINT)
                assert child.wait(60) == 7


def test_a_robot_that_is_never_closed_still_delivers(server, desk, bundle):
    script = f"""
import nudge
robot = nudge.Robot({server.address!r}, task="stack", policy={str(bundle.folder)!r})
robot.begin_episode()
robot.step([0] * 9, [0] * 4, human=True)
"""
    run(sys.executable, "-c", script)
    assert desk.status("stack").human_ticks == 1


def test_a_forked_process_is_refused_and_costs_its_parent_nothing(server, desk, bundle):
    script = f"""
import os, sys, nudge
robot = nudge.Robot({server.address!r}, task="stack", policy={str(bundle.folder)!r})
robot.begin_episode()
if os.fork() == 0:
    try:
        robot.step([0] * 9, [0] * 4, human=True)
    except nudge.Error as error:
        print(error, flush=True)
    os._exit(0)  # as multiprocessing does
os.wait()
robot.step([0] * 9, [0] * 4, human=True)
"""
    assert "made before a fork" in run(sys.executable, "-c", script)
    assert desk.status("stack").human_ticks == 1

"""Measures how many ticks per second LeRobot's own learner code takes into its replay buffer.

The setup favours LeRobot: episodes are serialised before the clock starts, nothing is trained
meanwhile, and the buffer uses `optimize_memory`.
"""

import json
import multiprocessing
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc  # type: ignore[import-untyped]
import torch
from lerobot.rl.buffer import ReplayBuffer
from lerobot.rl.learner import process_transitions
from lerobot.rl.learner_service import MAX_WORKERS, LearnerService
from lerobot.transport import services_pb2, services_pb2_grpc
from lerobot.transport.utils import MAX_MESSAGE_SIZE, send_bytes_in_chunks, transitions_to_bytes
from safetensors.torch import load_file

STATE = "observation.state"


def serialise(script: dict[str, torch.Tensor], episode: int) -> bytes:
    """One message for each episode, as LeRobot's actor sends them."""
    states = [{STATE: state[None].clone()} for state in script["state"][episode]]
    transitions = [
        {
            "state": state,
            "action": script["action"][episode, tick][None].clone(),
            "reward": 0.0,
            "next_state": states[min(tick + 1, len(states) - 1)],
            "done": tick == len(states) - 1,
            "truncated": False,
            "complementary_info": {"is_intervention": bool(script["human"][episode, tick])},
        }
        for tick, state in enumerate(states)
    ]
    return bytes(transitions_to_bytes(transitions))


def ticks_per_second(messages: list[bytes], ticks: int) -> float:
    stop = threading.Event()
    queues: list[Any] = [multiprocessing.Queue() for _ in range(3)]
    service = LearnerService(stop, queues[0], 4.0, queues[1], queues[2])
    options = [("grpc.max_receive_message_length", MAX_MESSAGE_SIZE)]
    server = grpc.server(ThreadPoolExecutor(MAX_WORKERS), options=options)
    services_pb2_grpc.add_LearnerServiceServicer_to_server(service, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    memory = ReplayBuffer(ticks + 1, "cpu", [STATE], lambda images: images, optimize_memory=True)
    with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
        stub = services_pb2_grpc.LearnerServiceStub(channel)
        stub.Ready(services_pb2.Empty())
        parts = [p for m in messages for p in send_bytes_in_chunks(m, services_pb2.Transition)]
        start = time.perf_counter()
        sent = stub.SendTransitions.future(iter(parts))
        while len(memory) < ticks:
            process_transitions(queues[1], memory, None, None, stop)
            if sent.done():
                sent.result()
            time.sleep(0.0005)
        seconds = time.perf_counter() - start
        sent.result()
    server.stop(None)
    return ticks / seconds


def main() -> None:
    script = load_file(sys.argv[1])
    episodes, length = script["human"].shape
    messages = [serialise(script, episode) for episode in range(episodes)]
    best = max(ticks_per_second(messages, episodes * length) for _ in range(3))
    print(json.dumps({"ticks_per_second": best}))


if __name__ == "__main__":
    main()

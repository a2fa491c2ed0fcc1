"""A real Kubernetes API server with no nodes: it validates and stores, but runs nothing."""

import subprocess
from contextlib import ExitStack, contextmanager

from tests.support.commands import run
from tests.support.polling import eventually


@contextmanager
def api_server(folder):
    """Gives the command line of a kubectl that talks to it."""
    key, tokens = folder / "key.pem", folder / "tokens.csv"
    run("openssl", "genrsa", "-out", key, "2048")
    tokens.write_text("test,test,test,system:masters\n")
    etcd = ["etcd", f"--data-dir={folder}/etcd"]
    server = [
        "kube-apiserver",
        "--etcd-servers=http://127.0.0.1:2379",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.0.0.0/24",
        "--service-account-issuer=test",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
        f"--token-auth-file={tokens}",
        f"--cert-dir={folder}",
    ]
    kubectl = ["kubectl", "--server=https://127.0.0.1:6443", "--token=test", "--namespace=nudge"]
    kubectl += [f"--certificate-authority={folder}/apiserver.crt", "--warnings-as-errors"]
    with ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))
        for command in (etcd, server):
            stack.callback(stack.enter_context(subprocess.Popen(command, stderr=log)).kill)
        ready = [*kubectl, "get", "--raw=/readyz"]
        eventually(
            lambda: subprocess.run(ready, capture_output=True).returncode == 0,
            timeout=120,
            interval=1,
            explain=(folder / "log").read_text,
        )
        yield kubectl

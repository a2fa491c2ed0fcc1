"""Runs a large policy in its own process (docs/guides/workers.md). Imports without torch."""

from nudge.worker.adapter import Adapter, Seen
from nudge.worker.bundling import write_bundle
from nudge.worker.remote import Plan, WorkerPolicy
from nudge.worker.serving import serve

__all__ = ["Adapter", "Plan", "Seen", "WorkerPolicy", "serve", "write_bundle"]

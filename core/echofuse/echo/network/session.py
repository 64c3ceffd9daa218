"""Opening a network in ONNX Runtime."""

from functools import cache
from pathlib import Path

import onnxruntime as ort


def open_session(path: Path) -> ort.InferenceSession:
    _share_working_memory()
    options = ort.SessionOptions()
    # Runs are shared out among threads instead, which scales better and is safe across a fork.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # it would warn of each weight that is kept only for training
    options.enable_mem_pattern = False  # it would hold a block for each size of batch, and is no faster
    options.add_session_config_entry("session.use_env_allocators", "1")
    return ort.InferenceSession(path, options, ["CPUExecutionProvider"])


@cache
def _share_working_memory() -> None:
    """The networks run in turn, so one pool serves them all. It grows by what is asked, not by doubling."""
    memory = ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT)
    ort.create_and_register_allocator(memory, ort.OrtArenaCfg({"arena_extend_strategy": 1}))

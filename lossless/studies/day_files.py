"""A memory's day files, for experiments that copy, rewrite and delete them."""

from lossless.log.days import Log
from lossless.memory import Memory
from lossless.store.home import Home


def log_of(memory: Memory) -> Log:
    return Log(Home(memory.home))

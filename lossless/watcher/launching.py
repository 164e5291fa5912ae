"""Starting `lossless watch` from a hook, which does not wait for it."""

import sys

from lossless.errors import Busy
from lossless.store.files import locked
from lossless.store.home import Home


def is_watched(home: Home) -> bool:
    """Return whether a watcher is running, be it the person's or a hook's."""
    try:
        for name in ("watch", "background"):
            with locked(home.lock_file(name), wait=0):
                pass
    except Busy:
        return True
    return False


def start_unless_running(home: Home) -> None:
    if is_watched(home):
        return
    import subprocess

    detached = 0
    if sys.platform == "win32":
        detached = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    subprocess.Popen(
        [sys.executable, "-P", "-m", "lossless", "--home", str(home.root), "watch", "--background"],
        cwd=home.root.anchor,  # so that it keeps no project's folder in use
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=detached,
    )

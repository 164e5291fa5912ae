"""Offering the embedding model, and fetching it with a progress bar."""

import sys

import click

from lossless import LosslessError, Memory
from lossless.cli.common import progress_bar, say


def fetch(memory: Memory) -> None:
    with progress_bar("Downloading the model") as progress:
        memory.fetch_model(progress=progress)


def offer(memory: Memory, *, may_ask: bool = True) -> None:
    """Say what a missing model would add. Only a typed yes downloads it."""
    model = memory.model_status()
    if model["advice"]:
        say(model["advice"], err=True)
    if not (model["can_be_fetched"] and may_ask and sys.stdin.isatty()):
        return
    if click.confirm("Fetch it now?", default=True, err=True):
        try:
            fetch(memory)
        except LosslessError as error:  # the rest works without it
            say(str(error), err=True, fg="red")
        else:
            say("The model is ready. Your lines are prepared in the background.", err=True)

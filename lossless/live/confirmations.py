"""What the person and the model are told of the commands in a conversation."""

from lossless import limits
from lossless.lll.commands import Command

WHAT_IS_SAVED = (
    "Lossless saves all that is said here, and you cannot change that. The person can start a "
    'message with "off the record:" or "pin:", or send "forget that:".'
)
OF = {
    Command.PIN: "Lossless has pinned this message. It will be given in every conversation here.",
    Command.OFF_THE_RECORD: "Lossless is not saving this message or its reply.",
    Command.OFF_FROM_NOW_ON: "Lossless is saving nothing more of this conversation.",
    Command.FORGET_THAT: "Lossless has forgotten the exchange before this message.",
}
TOO_LONG_TO_PIN = (
    f"Lossless did not pin this message, since it has over {limits.PINNED_CHARS:,} characters."
)
NOTHING_TO_FORGET = "Lossless holds nothing of the exchange before this message."
FAILED = "Lossless could not do what this message asks. `lossless status` says why."


def for_the_model(outcome: str) -> str:
    return f"{outcome} Tell the person so in a few words, and do not repeat what was said."

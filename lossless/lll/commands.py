"""What a person can tell Lossless from within a conversation, at the start of a message."""

import re
from enum import Enum

from lossless.lll.prompts import marker_in

_PIN = "pin|ピン(?:留め)?|置[顶頂]"
_OFF_THE_RECORD = "off the record|オフレコ|不要?[记記][录錄]"
_FORGET_THAT = "forget that|(?:今のは?)?忘れて|忘掉(?:[刚剛]才的?)?"
_COLON = " ?[:：]"
_ANY = re.compile(rf"(?i)(?:lll|{_PIN}|{_OFF_THE_RECORD}|{_FORGET_THAT}){_COLON}")
_AT_THE_START = re.compile(
    rf"(?i)\s*(?:(?P<pin>{_PIN})|(?P<off>{_OFF_THE_RECORD})|{_FORGET_THAT}){_COLON}\s*"
)
# An app may put a template or a speaker's name around a message, or quote it in a request.
_WRAPPED = re.compile(rf"(?im)(?:^|: |>)[ \t]*((?:{_OFF_THE_RECORD}){_COLON})")


class Command(Enum):
    PIN = "pin"
    OFF_THE_RECORD = "off the record, for one exchange"
    OFF_FROM_NOW_ON = "off the record, for the rest"
    FORGET_THAT = "forget that"

    @property
    def is_off_the_record(self) -> bool:
        return self in (Command.OFF_THE_RECORD, Command.OFF_FROM_NOW_ON)


def command_in(prompt: str) -> Command | None:
    """Return what a message asks for, if it is `pin: …`, `off the record: …` or `forget that:`."""
    found = _AT_THE_START.match(prompt)
    if not found:
        return None
    is_alone = found.end() == len(prompt)
    if found["off"]:
        return Command.OFF_FROM_NOW_ON if is_alone else Command.OFF_THE_RECORD
    if found["pin"]:
        return None if is_alone else Command.PIN
    return Command.FORGET_THAT if is_alone else None


def off_the_record_within(text: str) -> Command | None:
    """Do as `command_in` does for "off the record", which may start any line of the text."""
    found = _WRAPPED.search(text)
    return command_in(text[found.start(1) :]) if found else None


def is_for_lossless(prompt: str) -> bool:
    """Return whether the message is a command, or sets a marker."""
    return bool(command_in(prompt) or marker_in(prompt))


def may_hold_one(text: str) -> bool:
    return bool(_ANY.search(text))

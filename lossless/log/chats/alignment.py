"""Lining a request's messages up with a chat's turns."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from lossless.log.chats.said import Said
from lossless.log.chats.tree import Chat, Turn
from lossless.log.companions import Position

# How far from the last match a changed message is sought.
_REACH = 24


class Gap(NamedTuple):
    """Messages that match nothing, and the turns on either side of them."""

    places: range
    left: Turn | None
    right: Turn | None


class Alignment:
    """`turns` has each message's turn, or None. Of several that an app joined, it has the last."""

    def __init__(self, chat: Chat, said: Sequence[Said]) -> None:
        self._chat = chat
        self._said = said
        self.turns: list[Turn | None] = [None] * len(said)
        self.joined: list[Turn] = []  # the others of those
        self._match_the_unique()
        for candidates in (self._repeated, self._tidied, self._forgotten):
            for gap in list(self.gaps()):
                self._fill(gap, candidates)

    def gaps(self) -> Iterator[Gap]:
        start = 0
        for at, turn in enumerate([*self.turns, None]):
            if turn or at == len(self.turns):
                if start < at:
                    yield Gap(range(start, at), self.turns[start - 1] if start else None, turn)
                start = at + 1

    def _match_the_unique(self) -> None:
        """Match the messages that stand once on both sides, as many of them as are in order."""
        keys = [each.key for each in self._said]
        counts, by_key = Counter(keys), self._chat.by_key
        ends: list[Position] = []  # of the best run of each length
        lasts: list[int] = []
        before: dict[int, int | None] = {}
        for at, key in enumerate(keys):
            turns = by_key.get(key, ())
            if counts[key] == 1 == len(turns):
                length = bisect_left(ends, turns[0].place)
                ends[length : length + 1] = [turns[0].place]
                lasts[length : length + 1] = [at]
                before[at] = lasts[length - 1] if length else None
        last = lasts[-1] if lasts else None
        while last is not None:
            self.turns[last], last = by_key[keys[last]][0], before[last]

    def _fill(self, gap: Gap, candidates: Callable[[Said, list[Turn]], list[Turn]]) -> None:
        """Match the gap's messages in turn, moving away from the side that is the more certain."""
        chat, (_, left, right) = self._chat, gap
        goes_forward = not right and (left is not None or self._is_untrimmed())
        skipped = 0
        for at in gap.places if goes_forward else reversed(gap.places):
            near = self._after(left) if goes_forward else self._before(left, right)
            in_step = [turn for turn in near if turn.stands][skipped : skipped + 1]
            if not (found := candidates(self._said[at], near)):
                # Under the same role it is most likely an edit of that turn, and else a note.
                skipped += any(turn.role == self._said[at].role for turn in in_step)
                continue
            found = [turn for turn in in_step if skipped and turn in found] or found
            skipped = 0
            if goes_forward:
                beside = [turn for turn in found if chat.follows(turn, left)]
            else:
                beside = [turn for turn in found if right and chat.follows(right, turn)]
            best = self.turns[at] = max(beside or found, key=lambda turn: turn.stands)
            left, right = (best, None) if goes_forward else (left, best)

    def _after(self, left: Turn | None) -> list[Turn]:
        return list(islice(self._chat.descendants(left), _REACH))

    def _before(self, left: Turn | None, right: Turn | None) -> list[Turn]:
        """Return the turns that lead up to one, the nearest first, and then other swipes."""
        chat, floor = self._chat, left.place if left else ()
        earlier = chat.ancestors(right) if right else reversed(chat.turns)
        line = list(islice(takewhile(lambda turn: turn.place > floor, earlier), _REACH))
        end = chat.position(right) if right else 0
        swipes = chat.turns[max(end - _REACH, 0) : end]
        return line + [x for x in swipes if x.place > floor and not x.stands and x not in line]

    def _is_untrimmed(self) -> bool:
        standing = (turn for turn in self._chat.turns if turn.stands)
        return all(turn.key == each.key for turn, each in zip(standing, self._said, strict=False))

    def _repeated(self, said: Said, near: list[Turn]) -> list[Turn]:
        return [turn for turn in near if turn.key == said.key]

    def _tidied(self, said: Said, near: list[Turn]) -> list[Turn]:
        chat = self._chat
        whole = [turn for turn in near if turn.role == said.role and not turn.is_erased]
        parts = [turn for turn in whole if turn.stands and turn.said.plain in said.plain]
        parts.sort(key=chat.position)
        is_a_run = all(map(chat.follows, parts[1:], parts))
        if len(parts) > 1 and is_a_run and sum(len(x.said.plain) for x in parts) <= len(said.plain):
            self.joined += parts[:-1]
            return parts[-1:]
        found = [turn for turn in near if turn.is_erased and turn.was(said)]
        if said.role == "assistant":
            found += (turn for turn in whole if said.is_tidied(turn.said))
        if len(found) == 1 and said.is_telling:  # so that the next request knows it at once
            chat.by_key.setdefault(said.key, found)
        return found

    def _forgotten(self, said: Said, near: list[Turn]) -> list[Turn]:
        """However a forgotten turn has been changed, what stands in its place is taken for it."""
        in_its_place = takewhile(lambda turn: turn.is_erased or not turn.stands, near)
        erased = (x for x in in_its_place if x.is_erased and x.role in (None, said.role))
        # A swipe may come back. A withdrawn prompt is less likely than one of the app's notes.
        return [turn for turn in erased if turn.stands or said.role == "assistant"]

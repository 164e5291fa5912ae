"""The front page."""

from collections import Counter
from datetime import date, datetime, time, timedelta

from datasette_plugins.pages import charts
from datasette_plugins.pages.page import Page, Visit
from lossless.config import WEEKDAYS
from lossless.display import byte_size, counted
from lossless.errors import BadInput
from lossless.lll.markers import current_topic
from lossless.recall import browsing
from lossless.recall.scope import Scope
from lossless.record import format_ts, parse_ts

_EXAMPLES = (
    "what did we decide last Tuesday night?",
    "yesterday",
    "budget last week",
    "last time",
    "先週の予算",
    "我们昨天聊了什么",
)


def page(visit: Visit) -> Page:
    memory, zone = visit.served.memory, visit.served.zone
    status = memory.status()
    today = datetime.now(zone).date()
    span = [
        parse_ts(status[end]).astimezone(zone).date() for end in ("first", "last") if status[end]
    ]
    year = visit.number("year", 0)
    if year and not 1971 <= year < 3000:
        raise BadInput("year must lie from 1971 to 2999.")
    # A memory that has been quiet for a year opens on its last days, not on a blank.
    last = today if not span or today - span[1] < timedelta(days=350) else span[1]
    last = date(year, 12, 31) if year else last
    into_week = (last.weekday() - WEEKDAYS.index(memory._config.week_start)) % 7
    first = last - timedelta(weeks=charts.WEEKS - 1, days=into_week)
    start, end = (
        format_ts(datetime.combine(d, time(), zone)) for d in (first, last + timedelta(1))
    )
    days: Counter[date] = Counter()
    for moment, count in memory._index.read(
        lambda db: browsing.speech_over_time(db, Scope(start, end))
    ).items():
        days[moment.astimezone(zone).date()] += count
    topic = current_topic(memory.lll.list())
    sessions = memory._index.read(lambda db: browsing.latest_sessions(db, 6))
    names = [session["session"] for session in sessions]
    data = {
        "status": status,
        "topic": topic.to_dict() if topic else None,
        "days": {day.isoformat(): count for day, count in sorted(days.items())},
        "sessions": sessions,
    }
    context = {
        "examples": _EXAMPLES,
        "titles": memory._index.read(lambda db: browsing.titles(db, names)),
        "weeks": charts.heat_map(days, first, last),
        "years": range(max(span[0].year, 1971), span[1].year + 1) if span else [],
        "size": byte_size(sum(status["bytes"].values())),
        "counted": counted,
    }
    return Page("lossless_home.html", data, context)

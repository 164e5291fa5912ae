"""The front page."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta

from datasette_plugins.pages import charts, model_download
from datasette_plugins.pages.page import Page, Visit
from lossless import BadInput, Hit
from lossless.display import byte_size, unread_transcript

_DAYS_AHEAD = 60
_SHOWN_PLANS = 8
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
        datetime.fromisoformat(status[end]).astimezone(zone).date()
        for end in ("first", "last")
        if status[end]
    ]
    year = visit.number("year", 0)
    if year and not 1971 <= year < 3000:
        raise BadInput("year must lie from 1971 to 2999.")
    # A memory that has been quiet for a year opens on its last days, not on a blank.
    last = today if not span or today - span[1] < timedelta(days=350) else span[1]
    last = date(year, 12, 31) if year else last
    into_week = (last.weekday() - memory.settings.first_weekday) % 7
    first = last - timedelta(weeks=charts.WEEKS - 1, days=into_week)
    days: Counter[date] = Counter()
    speech = memory.lines(type="text", since=max(first, date(1970, 1, 1)), until=last)
    for moment, count in speech.over_time().items():
        days[moment.date()] += count
    topic, sessions = memory.lll.current(), memory.sessions(limit=6).sessions
    plans = _plans(visit)
    data = {
        "coming_up": [hit.to_dict() for hit in plans[:_SHOWN_PLANS]],
        "status": status,
        "topic": topic.to_dict() if topic else None,
        "days": {day.isoformat(): count for day, count in sorted(days.items())},
        "sessions": [session.to_dict() for session in sessions],
    }
    context = {
        "mentioned": plans[:_SHOWN_PLANS],
        "more_url": len(plans) > _SHOWN_PLANS and visit.served.url("-/coming-up"),
        "model_job": model_download.job_of(visit.served),
        "unread_transcript": unread_transcript,
        "examples": _EXAMPLES,
        "titles": {session.session: session.heading for session in sessions},
        "weeks": charts.heat_map(days, first, last),
        "years": range(max(span[0].year, 1971), span[1].year + 1) if span else [],
        "size": byte_size(sum(status["bytes"].values())),
        "shown_year": year,
        "shown_span": str(year) if year else f"{first:%b %Y} to {last:%b %Y}",
        "weekdays": [f"{first + timedelta(days=n):%a}" for n in range(7)],
        "busiest": max(days.values(), default=0),
    }
    return Page("lossless_home.html", data, context)


def coming_up(visit: Visit) -> Page:
    plans = _plans(visit)
    data = {"coming_up": [hit.to_dict() for hit in plans]}
    return Page("lossless_coming_up.html", data, {"mentioned": plans})


def _plans(visit: Visit) -> list[Hit]:
    today = datetime.now(visit.served.zone).date()
    found = visit.served.memory.mentions(today, today + timedelta(days=_DAYS_AHEAD), limit=500)
    return sorted(filter(_is_still_to_come, found), key=_is_vague)


def _is_still_to_come(hit: Hit) -> bool:
    return bool(hit.about and datetime.fromisoformat(hit.about.end) > datetime.now(UTC))


def _is_vague(hit: Hit) -> bool:
    # A day or a weekend is more likely a plan than a month is.
    assert hit.about
    start, end = map(datetime.fromisoformat, hit.about[1:])
    return end - start > timedelta(days=4)

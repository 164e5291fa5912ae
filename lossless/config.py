"""Settings: config.toml, with arguments laid over it."""

import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from lossless.errors import BadInput, did_you_mean, require_choice
from lossless.privacy.projects import Location
from lossless.store.files import read_bytes, replace_file
from lossless.store.record import default_session

if TYPE_CHECKING:
    from lossless.privacy.exclusion import Exclusion

DEFAULT_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
BUILT_IN_LANGUAGES = ("en", "ja", "zh")
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class Config(NamedTuple):
    timezone: str | None = None
    languages: tuple[str, ...] = BUILT_IN_LANGUAGES
    week_start: str = "monday"
    date_order: str | None = None
    user_name: str = "user"
    assistant_name: str = "assistant"
    sources: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    model: str = DEFAULT_MODEL
    query_prefix: str | None = None
    passage_prefix: str | None = None
    interval: float = 600
    synonyms: tuple[tuple[str, ...], ...] = ()  # groups of words that stand for each other
    recall_on_prompt: str = "project"
    recall_on_request: str = "project"
    background: bool = True
    upstream: str | None = None

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.timezone) if self.timezone else _system_zone(os.environ.get("TZ"))

    @property
    def first_weekday(self) -> int:
        """The first day of the week, with Monday as 0."""
        return WEEKDAYS.index(self.week_start)

    def actor_for(self, role: str) -> str:
        return {"user": self.user_name, "assistant": self.assistant_name}.get(role, "system")

    def default_session(self, ts: str, project: str | None = None) -> str:
        """Return the session of a line of this time that names none."""
        return default_session(datetime.fromisoformat(ts).astimezone(self.zone).date(), project)

    def excludes(self, file: str) -> bool:
        """Return whether a file is at or under an `exclude` entry."""
        return bool(self.exclude) and self.exclusion().covers(file)

    def excludes_project(self, location: Location) -> bool:
        return bool(self.exclude) and self.exclusion().covers_project(location)

    def excludes_any(self, paths: Iterable[str]) -> bool:
        """Return whether `exclude` covers any of these files or project folders."""
        return any(self.excludes_project(Location(path)) for path in paths)

    def exclusion(self) -> "Exclusion":
        from lossless.privacy.exclusion import Exclusion

        return Exclusion(self.exclude)


@cache
def _system_zone(variable: str | None) -> tzinfo:
    # The usual cases are read directly, because the hook has no time to import tzlocal.
    name = variable or os.path.realpath("/etc/localtime")
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name.lstrip(":").rpartition("zoneinfo/")[2])
    from tzlocal import get_localzone

    with suppress(KeyError, ValueError, OSError):
        return get_localzone()
    return UTC


def _text(key: str, value: Any) -> str:
    if not isinstance(value, str):
        raise BadInput(f'{key} must be text in quotes, such as {key} = "…".')
    return value


def _switch(key: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise BadInput(f"{key} must be true or false, without quotes.")
    return value


def _texts(key: str, value: Any) -> tuple[str, ...]:
    values = [value] if isinstance(value, str) else value
    if not isinstance(values, list | tuple) or not all(isinstance(v, str) and v for v in values):
        raise BadInput(f'{key} must be a list of text, such as {key} = ["…", "…"].')
    return tuple(values)


def _zone(key: str, value: Any) -> str:
    name = _text(key, str(value) if isinstance(value, tzinfo) else value).strip()
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name).key
    for known in available_timezones():
        if known.lower() == name.lower().replace(" ", "_"):
            return known
    hint = did_you_mean(name, available_timezones()) or ' Use a name such as "Asia/Tokyo".'
    raise BadInput(f'"{name}" is not a time zone.{hint}')


def _languages(key: str, value: Any) -> tuple[str, ...]:
    codes = [
        re.split("[-_]", code.lower())[0]
        for item in _texts(key, value)
        for code in item.replace(",", " ").split()
    ]
    for code in codes:
        if code not in BUILT_IN_LANGUAGES:
            from dateparser.data.languages_info import language_order

            if code not in language_order:
                raise BadInput(f'"{code}" is not a language code. Use one such as "de" or "ko".')
    return tuple(dict.fromkeys(codes))


def _one_of(*choices: str) -> Callable[[str, Any], str]:
    def check(key: str, value: Any) -> str:
        choice = _text(key, value).lower()
        require_choice(key, choice, choices)
        return choice

    return check


def _base_url(key: str, value: Any) -> str:
    url = _text(key, value).strip()
    if not re.fullmatch(r"https?://[^\s/?#]+\S*", url):
        raise BadInput(
            f"{key} must be a model server's base URL, such as http://127.0.0.1:11434/v1."
        )
    return url


def _exclude(key: str, value: Any) -> tuple[str, ...]:
    from lossless.privacy.exclusion import patterns_of

    entries = _texts(key, value)
    for entry in entries:
        patterns_of(entry)
    return entries


def _seconds(key: str, value: Any) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([smh])[a-z]*)?", str(value).strip().lower())
    if not match or not float(match[1]):
        raise BadInput(f'{key} must be a number of seconds, or text such as "10m".')
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1)


def _synonyms(key: str, value: Any) -> tuple[tuple[str, ...], ...]:
    if not isinstance(value, dict):
        raise BadInput(
            'Write [synonyms] on a line of its own, then lines such as k8s = "kubernetes".'
        )
    groups = []
    for word, others in value.items():
        # Or an `exclude` that was added at the end of the file would silently do nothing.
        if _setting_name(word) in Config._fields:
            raise BadInput(
                f"{word} is under [synonyms]. If it is a setting, move it above that line. "
                "If it is a synonym, put it on the right of the equals sign."
            )
        if isinstance(others, dict):
            raise BadInput(f'Put a synonym with a dot in quotes, as in "{word}.js" = "…".')
        groups.append((word, *_texts(word, others)))
    return tuple(groups)


_CHECKS: dict[str, Callable[[str, Any], Any]] = dict.fromkeys(Config._fields, _text) | {
    "timezone": _zone,
    "languages": _languages,
    "week_start": _one_of(*WEEKDAYS),
    "date_order": _one_of("mdy", "dmy"),
    "sources": _texts,
    "exclude": _exclude,
    "interval": _seconds,
    "synonyms": _synonyms,
    "recall_on_prompt": _one_of("project", "all", "off"),
    "recall_on_request": _one_of("project", "all"),
    "background": _switch,
    "upstream": _base_url,
}


def checked_setting(key: str, value: Any) -> Any:
    if key not in _CHECKS:
        hint = did_you_mean(key, _CHECKS) or f" The settings are {', '.join(_CHECKS)}."
        raise BadInput(f'"{key}" is not a setting.{hint}')
    return _CHECKS[key](key, value)


def _setting_name(key: str) -> str:
    return key.lower().replace("-", "_")


def _read_text(path: Path) -> str:
    content = read_bytes(path)
    try:
        return re.sub("\r\n?", "\n", content.decode(json.detect_encoding(content)))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}, line {line}: This is not UTF-8. Save it as UTF-8.") from None


def _parse(path: Path, text: str) -> dict[str, Any]:
    if not text:
        return {}
    import tomllib

    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BadInput(
            f'{path}: {error}. Write each setting as key = "value", in straight quotes, '
            "and Windows paths in 'single quotes'. "
            "A key in Japanese or Chinese needs quotes too."
        ) from None
    settings = {}
    for key, value in table.items():
        try:
            settings[_setting_name(key)] = checked_setting(_setting_name(key), value)
        except BadInput as error:
            found = re.search(rf"(?m)^[ \t\[\"']*{re.escape(key)}", text)
            line = text.count("\n", 0, found.start() if found else 0) + 1
            raise BadInput(f"{path}, line {line}: {error}") from None
    return settings


def load(path: Path | None, **overrides: Any) -> Config:
    given = {key: checked_setting(key, v) for key, v in overrides.items() if v is not None}
    stored = _parse(path, _read_text(path)) if path else {}
    return Config(**(stored | given))


def save_setting(path: Path, name: str, value: str | list[str]) -> None:
    """Set one, leaving the rest of the file and its comments as they are."""
    import tomlkit

    document = tomlkit.parse(_read_text(path))
    key = next((key for key in document if _setting_name(key) == name), name)
    document[key] = value
    replace_file(path, tomlkit.dumps(document).encode())

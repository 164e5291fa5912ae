"""Finding keys and passwords in a text, and masking them.

A vendor's key is known by its prefix. Any other secret is known by where it stands, such as after
`password=`, and by not looking like a placeholder or a piece of code.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

MASK = "[secret]"
_MAX_REMEMBERED = 200

_KEY_PREFIXES = {
    "Anthropic key": "sk-ant-",
    "OpenAI key": "sk-proj- sk-svcacct- sk-admin-",
    "GitHub token": "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
    "GitLab token": "glpat- gldt- glrt- glptt- gloas- glcbt-",
    "Google key": "AIza GOCSPX- ya29. AQ.Ab",
    "AWS key": "AKIA ASIA ABSK",
    "Hugging Face token": "hf_",
    "Slack token": "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xapp-",
    "Stripe key": "sk_live_ sk_test_ rk_live_ rk_test_ whsec_",
    "package registry token": "npm_ pypi- rubygems_ dckr_pat_",
    "private key": "AGE-SECRET-KEY-",
    "API key": """sk- sk_ gsk_ xai- pplx- r8_ csk- nvapi- tvly- pcsk_ lsv2_ SG. dop_v1_
        doo_v1_ shpat_ shpss_ lin_api_ ntn_ sbp_ sb_secret_ hvs. ATATT glsa_ glc_ sntrys_ sntryu_
        tskey- PMAK- figd_ phx_ vcp_ nfp_ dp.st. dp.pt. pscale_pw_ pscale_tkn_ sq0atp- sq0csp-
        xkeysib- cfut_""",
}
_KINDS_BY_PREFIX = {p: kind for kind, prefixes in _KEY_PREFIXES.items() for p in prefixes.split()}
# Not inside a word, unless that is the end of an escape: \n, %3D, or a colour code.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[0-9\[]m))"
_KEY = _WORD_START + r"(?a:[\w-]++(?:\.[\w-]{6,}+)*+=*)"

_PASSWORD_NAME = r"pass(?:word|wd|phrase|code)|(?<![a-z])(?:pass|pwd?|psk|pin)|(?<=mysql_)pwd"
_TOKEN_NAME = (
    r"(?:api|access|secret|private|master|auth|account|app|signing|encryption|licen[cs]e"
    r"|subscription|service[_-]?role)[_ -]?key(?:_base)?|secret|token|credentials?|(?<![a-z])auth"
)
_QUOTED = r"""(?P<quote>\\{0,3}["'`])(?P<quoted>(?:(?!(?P=quote))[^\n]){1,3000}+)(?P=quote)"""
_VALUE = (
    rf"(?:{_QUOTED}|[“‘「『](?P<bracketed>[^\n”’」』]{{1,100}})[”’」』]|(?P<bare>[!-~]{{1,2000}}+))"
)
_ASSIGNMENT = (
    rf"(?i)(?P<name>(?P<password>{_PASSWORD_NAME})|(?P<token>{_TOKEN_NAME})|key)(?:_?\d)?"
    rf"""(?:\\*["'])?[\]*]{{0,2}}(?:: ?(?:str|string)(?= =))?(?P<sign>[ \t]*(?::=|=>|[:=])"""
    rf"(?:\*\*)?[ \t]*|\\*[\"'], ?(?=\\*[\"']))(?![=:])(?={_VALUE})"
)
_ENGLISH = (
    r"(?i)\b(?:(?P<password>pass(?:word|wd|phrase|code)|pwd?|pin(?: code| number)?)"
    r"|(?P<token>(?:api|access|secret) ?key|token)|key|secret)\b"
    r"(?P<verb>(?: (?:for|to|of|on|at|in|i|we|you)(?: [^\s,;]+){1,6}?)?"
    r"(?:['’]s|,? (?:(?:has been |was |is )?(?:set|changed|reset) to"
    r"|it['’]s|is|was|will be|should be))"
    r"(?: (?:now|still|just|actually|simply|currently))?:?"
    r"|(?P<link>(?: (?:for|to|of|on|at)(?: [^\s,;]+){1,6}?)?(?: to| as| -|:)))?"
    rf"\s+(?:\*\*)?(?={_VALUE})"
)
_CJK = (
    r"(?i)(?:(?P<password>パスワード|パスコード|パスフレーズ|暗証番号|合言葉|密码|密碼|口令"
    r"|(?:pass(?:word)?|pw|pin)(?= ?[はを是为為：]))|API ?キー|トークン|密钥|密鑰|金鑰|令牌)"
    r"(?P<verb>[^\x00-\x7f。！？「『“‘０-９Ａ-ｚ]{0,10})[ :=]{0,3}"
    rf"(?=(?P<wide>[０-９Ａ-ｚ]{{4,}})|{_VALUE})"
)
_VALUE_FIRST = (
    r"""(?i)(?<![!-~])["'`]?(?P<bare>[!-~]{4,100}?)["'`」”]? ?(?:(?:is|as) (?:my|our|the|your)"""
    r"(?: [\w-]+){0,2} pass(?:word|phrase|code)|がパスワード|是[^\x00-\x7f，。]{0,8}密[码碼])"
)
_PLACEHOLDER = (
    r"(?i)\$[{(]|\$[a-z_]+\d?\Z|[<{\[(]|%[sv(]|%\w+%\Z|.*(?:\.\.\.|…|\*\*\*|(?-i:x{5}|X{5})|\[forgotten)"
    r"|(?:your|my)[_ -]|.*[_-]here\Z|\W*\Z|(?:redacted|placeholder|true|false|null|none|nil"
    r"|undefined|str|string|text|int|bool|boolean|any|pass(?:word|wd)?|secret|token)\Z"
)
_CODE = (
    r"(?a)[&*!]?[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)*(?:[(\[<].*)|[&*]?\w+(?:\.[A-Za-z_]+)+"
)
_PATH_OR_URL = r"(?:~|\.{0,2}|[A-Za-z]:)[/\\](?:[\w.-]{1,24}(?:[/\\]|\Z))+|\w+://.*"
_HASH_OR_UUID = r"(?i)(?:\w+[:-])?[0-9a-f]{7,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# What follows "the password is" when the sentence describes it and does not tell it.
_DESCRIBING = """a about also always an and at bad because being blank but by case correct easy
    empty fine for from good hard hidden how if in incorrect inside invalid it just kept known like
    long longer lost more much my necessary never no not now null of ok okay old on one only
    optional or our out over part plain present read really reset right safe same secure sensitive
    sent set short shorter shown so something still strong that the their there this to too under
    unknown unset valid very visible weak what whatever when where with written wrong your"""


class Found(NamedTuple):
    """A secret's place in a text."""

    kind: str
    start: int
    end: int
    context: int  # where the words begin that show it to be a secret


def find(text: str) -> list[Found]:
    """Return the secrets in a text, in order and never overlapping."""
    lowered = text.lower()
    candidates = list(_vendor_keys(text))
    for keywords, rule in _RULES:
        if any(keyword in lowered for keyword in keywords):
            candidates += rule(text)
    found: list[Found] = []
    for each in sorted(candidates, key=lambda each: each.start):
        if not found or each.start >= found[-1].end:
            found.append(each)
        elif each.end > found[-1].end:
            found[-1] = found[-1]._replace(end=each.end)
    return found


class Masker:
    """Masks texts in turn. A password that one tells is masked where a later one repeats it."""

    def __init__(self) -> None:
        self._known: list[str] = []

    def mask(self, text: str) -> str:
        pieces, done = [], 0
        for each in find(text):
            pieces += [text[done : each.start], MASK]
            value, done = text[each.start : each.end], each.end
            if is_distinctive(value) and value not in self._known:
                self._known = [value, *self._known[:_MAX_REMEMBERED]]
        return self.without_known("".join([*pieces, text[done:]]))

    def without_known(self, text: str) -> str:
        for value in sorted(self._known, key=len, reverse=True):
            text = text.replace(value, MASK)
        return text


def mask(text: str) -> str:
    """Return the text with `[secret]` in place of each secret."""
    return Masker().mask(text)


def mask_all(texts: Iterable[str]) -> list[str]:
    """Mask texts together, so that what any of them tells is masked in all."""
    masker = Masker()
    return list(map(masker.without_known, [masker.mask(text) for text in texts]))


def is_distinctive(value: str) -> bool:
    """Return whether a secret is unlikely to stand anywhere as an ordinary word or number."""
    return len(value) >= 7 and not value.isdigit() and _is_odd(value)


def _is_odd(value: str) -> bool:
    """Return whether it has a digit, a symbol or a mix of cases that no word or name has."""
    return _is_random(value) or bool(re.search(r"\d|[!#%&*+=?@^~$|].|[#%&*+=@^~$]", value))


def _is_random(value: str) -> bool:
    """Return whether a long run is hexadecimal, or too mixed to be words."""
    for run in re.findall("[A-Za-z0-9]{10,}", value):
        pieces = len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", run))
        has_few_vowels = len(re.findall("[aeiouAEIOU]", run)) < 0.28 * len(run)
        if len(run) < pieces * (6 if has_few_vowels else 2.5) or re.fullmatch("[0-9a-f]{16,}", run):
            return True
    return False


def _vendor_keys(text: str) -> Iterator[Found]:
    for prefix, kind in _KINDS_BY_PREFIX.items():
        at = text.find(prefix)
        while at >= 0:
            key = re.compile(_KEY).match(text, at)
            body = key[0][len(prefix) :] if key else ""
            if key and (re.search("[A-Za-z0-9]{16}", body) or (body[15:] and _is_random(body))):
                yield Found(kind, at, key.end(), at)
            at = text.find(prefix, key.end() if key else at + 1)


def _private_keys(text: str) -> Iterator[Found]:
    # Lines may be numbered, indented or escaped, and either end may have been cut off.
    line = r"[A-Za-z0-9+/]{40,}+={0,2}"
    marker = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    whole = rf"-----BEGIN {marker}(?:.{{0,200}}?{line})(?:.{{0,40}}?{line})*+"
    rest = rf"(?:.{{0,120}}?-----END {marker})?"
    for match in re.finditer(f"(?s){whole}{rest}", text):
        yield Found("private key", *match.span(), match.start())
    for match in re.finditer(f"-----END {marker}", text):
        backwards = text[max(match.start() - 20_000, 0) : match.start()][::-1]
        body = re.match(rf"(?s).{{0,120}}?{line}(?:.{{0,40}}?{line})*+", backwards)
        if body:
            start = match.start() - body.end()
            yield Found("private key", start, match.end(), start)


def _rule(kind: str, pattern: str) -> Callable[[str], Iterator[Found]]:
    """Make a rule for a pattern whose last matching group is the secret."""

    def rule(text: str) -> Iterator[Found]:
        for match in re.finditer(pattern, text):
            group = match.lastindex or 0
            if not re.match(_PLACEHOLDER, match[group]):
                yield Found(kind, *match.span(group), match.start())

    return rule


class _Value(NamedTuple):
    text: str
    start: int
    is_quoted: bool

    @classmethod
    def of(cls, match: re.Match[str], ending: str) -> "_Value":
        """Read a value.

        `ending` matches what follows a value without quotes, and is no part of it.
        """
        groups = match.groupdict()
        name = next(n for n in ("wide", "quoted", "bracketed", "bare") if groups.get(n))
        text = re.sub(ending, "", match[name]) if name == "bare" else match[name]
        return cls(text, match.start(name), name in ("quoted", "bracketed"))

    @property
    def may_be_a_secret(self) -> bool:
        text = self.text
        if len(text) < 4 or re.match(_PLACEHOLDER, text) or re.fullmatch(_PATH_OR_URL, text):
            return False
        is_a_variable = re.fullmatch(r"[A-Z]+(?:_[A-Z0-9]+)+", text)
        return not (is_a_variable or (not self.is_quoted and re.fullmatch(_CODE, text)))

    def found(self, kind: str, context: int) -> Found:
        return Found(kind, self.start, self.start + len(self.text), context)


def _assignments(text: str) -> Iterator[Found]:
    """Yield secrets assigned in a line of `.env`, a JSON field, a header or a URL's parameter."""
    for match in re.finditer(_ASSIGNMENT, text):
        before = text[max(match.start() - 40, 0) : match.start()]
        name = re.split(r"[^\w-]", before)[-1] + match["name"]
        is_setting = name.isupper() and match["sign"] in ("=", ": ")
        is_parameter = before.removesuffix(name[: -len(match["name"])]).endswith(("?", "&"))
        ending = r"""(?:\\[nr"]|["'`]|;\w+=%s).*|[,;.)}\]\\]+\Z""" % ("|&" * is_parameter)
        value = _Value.of(match, ending)
        is_a_tests_result = name.lower() == "pass" and (name.isupper() or " " in value.text)
        is_a_tests_result = is_a_tests_result and match["sign"] == ": "
        if not value.may_be_a_secret or "public" in name.lower() or is_a_tests_result:
            continue
        if match["password"]:
            is_yaml = match["sign"] == ": " and re.match(
                r"[a-z]+\s*(?:\n|\Z)", text[value.start : value.start + 60]
            )
            is_told = is_setting or value.is_quoted or is_parameter or is_yaml
            if _is_password(match["password"], value.text, is_told=bool(is_told)):
                yield value.found("password", match.start())
        elif _is_token(value.text, is_named=bool(match["token"]), is_setting=is_setting):
            yield value.found("key or token", match.start())


def _is_password(name: str, value: str, *, is_told: bool) -> bool:
    # `is_told` says that its place leaves little doubt, so that a plain word counts too.
    if name.lower().startswith("pin"):
        return value.isdigit()
    if re.search(r"(?i)password|^[\d.]+m?s\Z", value) and not re.search(
        r"(?i)\dpass|word\W?\d", value
    ):
        return False
    if value.count(" ") > 6 or (" " in value and not is_told):
        return False
    return _is_odd(value) or (is_told and not _describes(value))


def _is_token(value: str, *, is_named: bool, is_setting: bool) -> bool:
    # A name such as `cache_key` says less than `api_key`, so its value has to say more.
    if " " in value or len(value) < 8:
        return False
    if is_named:
        is_one_run = len(value) >= 24 and value.isalnum()
        return is_setting or is_one_run or (_is_odd(value) and not value.isdigit())
    is_long = len(value) >= 20 and _is_random(value)
    return is_long and (is_setting or not re.search(_HASH_OR_UUID, value))


def _describes(word: str) -> bool:
    return word.lower() in _DESCRIBING.split() or bool(
        re.search(r"(?:ed|ing|ly|[ai]ble|n't)\Z", word)
    )


def _english_sentences(text: str) -> Iterator[Found]:
    for match in re.finditer(_ENGLISH, text):
        value = _Value.of(match, r"""(?:\\n.*|\*\*|[,;:.?)"'`])+\Z""")
        if not value.may_be_a_secret:
            continue
        if not match["password"]:
            is_named = bool(match["token"]) and len(value.text) >= 16
            if match["verb"] and _is_token(value.text, is_named=is_named, is_setting=False):
                yield value.found("key or token", match.start())
            continue
        # Several plain words that end the sentence are a passphrase.
        phrase = re.compile(r"(?:[a-z]{3,} ){2,6}[a-z]{3,}(?=[.,!\n]|\Z)").match(text, value.start)
        is_told = bool(match["verb"]) and not match["link"]
        if is_told and phrase and not any(map(_describes, phrase[0].split()[1:])):
            value = value._replace(text=phrase[0])
        elif match["link"] and re.search(
            r"(?i)\b(?:change|set|reset)", text[: match.start()][-30:]
        ):
            is_told = True
        is_an_option = text[: match.start()].endswith("--") and not value.text.startswith("-")
        if _is_password(
            match["password"], value.text, is_told=is_told or value.is_quoted or is_an_option
        ):
            yield value.found("password", match.start())


def _cjk_sentences(text: str) -> Iterator[Found]:
    for match in re.finditer(_CJK, text):
        value = _Value.of(match, r"""[,;.?)"'`]+\Z""")
        if not value.may_be_a_secret:
            continue
        rest = text[value.start + len(value.text) :][:6]
        # "パスワードは bcrypt で…" goes on, where a sentence that tells one ends.
        ends = re.match(r" ?(?:\Z|[\n。、，！,.」』”]|です|だ|ね|よ|に[変設し]|[了啊哦吧])", rest)
        is_told = bool(ends and re.search("[はを是为為成：]|って|\\A\\Z", match["verb"]))
        if match["password"] and _is_password(match["password"], value.text, is_told=is_told):
            yield value.found("password", match.start())
        elif _is_token(value.text, is_named=False, is_setting=False):
            yield value.found("key or token", match.start())


def _passwords_told_first(text: str) -> Iterator[Found]:
    for match in re.finditer(_VALUE_FIRST, text):
        value = _Value.of(match, r"\Z")
        if value.may_be_a_secret and _is_odd(value.text):
            yield value.found("password", value.start)


_CJK_CLUES = ("パス", "暗証", "合言葉", "キー", "トークン", *"密令鑰はを是为為：")
# Each rule runs only on a text that holds one of its clues, so most texts compile no pattern.
_RULES: list[tuple[tuple[str, ...], Callable[[str], Iterator[Found]]]] = [
    (("private key",), _private_keys),
    (
        ("eyj",),
        _rule("JSON web token", _WORD_START + r"(?a:eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,})"),
    ),
    ((":aa",), _rule("Telegram token", r"(?a)(?<!\d)\d{8,10}:AA[\w-]{30,}")),
    (
        ("hooks.slack.com", "/api/webhooks/"),
        _rule("webhook", r"(?a)(?:hooks\.slack\.com/\w+|/api/webhooks)/([\w/-]{30,})"),
    ),
    (
        ("://",),
        _rule(
            "password in a URL",
            r"""(?a)://(?:[^\s/:@"'\\]{0,100}:(?!\d+[/?"',])([^\s"'\\]{1,200})|(\w{24,}))"""
            r"""@(?=[\w\[$<{])""",
        ),
    ),
    (
        ("authorization", "bearer "),
        _rule(
            "authorization header",
            r"""(?ai)(?:authorization[\\"']*[:=,] ?[\\"']*(?:basic|bearer|token|bot|apikey)"""
            r"""|bearer) +(?=[\w.~+/=-]*(?-i:\d|[a-z][A-Z]\w?[A-Z]|=))"""
            r"""([\w~+/-][\w.~+/=-]{6,}[\w=])""",
        ),
    ),
    (
        ("cookie",),
        _rule(
            "cookie",
            r"""(?i)\bcookie[\\"']*: ?[\\"']*((?=[^\n"']{0,500}=[\w%.-]{16})[\w.-]+=[^\n"'\\]+)""",
        ),
    ),
    (
        ("curl ", "mysql", "mariadb", "sshpass", "redis-cli", " login "),
        _rule(
            "password",
            r"""(?:curl [^\n]{0,300}?(?<= )(?:-u|--user) ?["']?[^\s:]+:|sshpass -p ?["']?"""
            r"""|(?:mysql|mariadb)\w* [^\n]{0,200}?(?<= )-p["']?|redis-cli [^\n]{0,200}?-a ["']?"""
            r"""|docker login [^\n]{0,200}?-p ["']?)([^\s"']{4,})""",
        ),
    ),
    (("</",), _rule("password", r"(?i)<(?:password|passphrase|secret|api_?key)>([^<\s]{4,})</")),
    (("pass", "pw", "psk", "pin", "key", "secret", "token", "cred", "auth"), _assignments),
    (("pass", "pw", "pin", "key", "secret", "token"), _english_sentences),
    (_CJK_CLUES, _cjk_sentences),
    (("my pass", "ur pass", "the pass", " password", "がパスワード", "密"), _passwords_told_first),
]

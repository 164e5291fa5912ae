"""Finding keys and passwords in a text.

A vendor's key is known by its prefix. Any other secret is known by where it stands, such as after
`password=`, and by not looking like a placeholder or a piece of code.
"""

import binascii
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from lossless.privacy.needles import Needles

_KEY_PREFIXES = {
    "Anthropic key": "sk-ant-",
    "OpenAI key": "sk-proj- sk-svcacct- sk-admin-",
    "GitHub token": "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
    "GitLab token": """glpat- gldt- glrt- glptt- gloas- glcbt- glagent- glft- glimt- glsoat-
        glffct-""",
    "Google key": "AIza GOCSPX- ya29. AQ.Ab",
    "AWS key": "AKIA ASIA ABSK bedrock-api-key-",
    "Hugging Face token": "hf_ api_org_",
    "Slack token": "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xoxd- xapp-",
    "Stripe key": "sk_live_ sk_test_ rk_live_ rk_test_ whsec_",
    "package registry token": "npm_ pypi- rubygems_ dckr_pat_ dckr_oat_",
    "private key": "AGE-SECRET-KEY-",
    "API key": """sk- sk_ gsk_ xai- pplx- r8_ csk- nvapi- tvly- pcsk_ lsv2_ SG. dop_v1_
        doo_v1_ shpat_ shpss_ lin_api_ ntn_ sbp_ sb_secret_ hvs. ATATT glsa_ glc_ sntrys_ sntryu_
        tskey- PMAK- figd_ phx_ vcp_ nfp_ dp.st. dp.pt. pscale_pw_ pscale_tkn_ sq0atp- sq0csp-
        xkeysib- cfut_ tgp_v1_ vck_ vca_ vcr_ vci_ rpa_ wandb_v1_ BSA dapi napi_ rnd_ ops_eyJ fm1r_
        fm1a_ fm2_ hvb. dor_v1_ shpca_ shppa_ pul- CCIPAT_""",
}
_KINDS_BY_PREFIX = {p: kind for kind, prefixes in _KEY_PREFIXES.items() for p in prefixes.split()}
_PREFIXES = tuple(sorted(_KINDS_BY_PREFIX, key=len, reverse=True))
IN_BASE64 = "key in base64"
_BASE64_OUTLINE = bytes(
    ord("x" if code < 128 and (chr(code).isalnum() or chr(code) in "+/") else " ")
    for code in range(256)
)
_SHORTEST_RUN, _LONGEST_RUN = b"x" * 24, 100_000
# Not inside a word, unless that is the end of an escape: \n, %3D, or a colour code.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[0-9\[]m))"
_KEY = _WORD_START + r"(?a:[\w-]++(?:\.[\w-]{6,}+)*+=*)"
# These go on in base64, or with escapes as in a URL.
_BASE64_PREFIXES = ("ABSK", "bedrock-api-key-", "xoxd-", "ops_eyJ", "fm1r_", "fm1a_", "fm2_")
_BASE64_KEY = _WORD_START + r"(?a:[\w+/%-]++=*)"
# These begin names in programs too, so what follows must be as their vendors have it.
_KEY_BODIES = {
    "BSA": r"[\w-]{24,40}",
    "dapi": r"[0-9a-f]{32}(?:-\d)?",
    "napi_": r"[A-Za-z0-9]{48,}",
    "rnd_": r"[A-Za-z0-9]{24,}",
    "rpa_": r"[A-Za-z0-9]{40,}",
    "pul-": r"[0-9a-f]{40}",
}

_PASSWORD_NAME = (
    r"pass(?:word|wd|phrase|code)|(?<![a-z0-9])(?:pass|pwd?|psk|pin)|(?<=mysql_)pwd"
    r"|パスワード|密[码碼]"
)
_KIND_OF_KEY = (
    r"(?:api|access|secret|private|master|auth|account|app|signing|encryption|licen[cs]e"
    r"|subscription|service[_-]?role)[_ -]?"
)
_TOKEN_NAME = rf"{_KIND_OF_KEY}key(?:_base)?|secret|token|credentials?|(?<![a-z])auth"
_NAME = rf"(?:(?P<password>{_PASSWORD_NAME})|(?P<token>{_TOKEN_NAME}))(?:_?\d)?"
_QUOTED = r"""(?P<quote>\\{0,3}["'`])(?P<quoted>(?:(?!(?P=quote))[^\n]){1,3000}+)(?P=quote)"""
_VALUE = (
    rf"(?:{_QUOTED}|[“‘「『](?P<bracketed>[^\n”’」』]{{1,100}})[”’」』]|(?P<bare>[!-~]{{1,2000}}+))"
)
_ASSIGNMENT = (
    rf"(?i)(?P<name>(?P<password>{_PASSWORD_NAME})|(?P<token>{_TOKEN_NAME})|key)(?:_?\d)?"
    rf"""(?:\\*["'])?[\]*]{{0,2}}(?:: ?(?:str|string)(?= =))?(?P<sign>[ \t]*(?::=|=>|[:=])"""
    rf"(?:\*\*)?[ \t]*|\\*[\"'], ?(?=\\*[\"']))(?![=:])(?={_VALUE})"
)
# As in Kubernetes' `name: X_PASSWORD` over `value: …`, and the same in JSON or XML.
_NAME_AND_VALUE = (
    rf"""(?i){_NAME}[\\"']*(?:</\w+>)?[\s,]*(?:\\n\s*)?[<\\"']*(?:[\w.]{{0,60}}value|string)"""
    rf"""[\\"']*(?: ?[:=] ?|>)(?={_VALUE})"""
)
# As in <dbPassword>…</dbPassword> and <property name="password">…</property>.
_XML_ELEMENT = (
    rf"""(?i){_NAME}\\?["']?(?: [^<>\n]{{0,100}})?>\s*(?:<!\[CDATA\[)?"""
    r"(?P<bare>[^<>\s]{4,2000}?)(?:]]>)?\s*</"
)
# As in YAML's `password: >-` over its value.
_BLOCK = rf"(?i){_NAME}: ?[|>][-+]?\r?\n\s+(?P<bare>\S{{4,2000}})"
# What a tool that shows a file puts before each line: its number, a diff's sign, or grep's place.
_LINE_PREFIX = r"(?m)^(?: *\d+[→\t]|[+-](?=[ |<\"])|[\w./-]+?[-:]\d+[-:])"
_TABLE_CELL = r"(?:\A|[|,;\t│])[ `*\"]*[\w .-]{0,30}\Z"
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
# "パスワードは1Passwordで管理" names a program, and no password.
_WHERE_OR_HOW_IT_IS_KEPT = (
    r" ?(?:[でに](?:管理|保存|保管|記録|ハッシュ|暗号|生成|入っ|入れ)|默认|管理|保存|加密|生成)"
)
_VALUE_FIRST = (
    r"""(?i)(?<![!-~])["'`]?(?P<bare>[!-~]{4,100}?)["'`」”]? ?(?:(?:is|as) (?:my|our|the|your)"""
    r"(?: [\w-]+){0,2} pass(?:word|phrase|code)|がパスワード|是[^\x00-\x7f，。]{0,8}密[码碼])"
)
_END_OF_A_JSON_STRING = r"""\\*"(?:[,:}\]].*)?\Z"""
_PLACEHOLDER = (
    r"(?i)\$[{(]|\$[a-z_]+\d?\Z|[<{\[(]|%[sv(]|%\w+%\Z|.*(?:\.\.\.|…|\*\*\*|(?-i:x{5}|X{5})|\[forgotten)"
    r"|your[_ -]|my[_ -]\D*\Z|(?:[bs]crypt|argon2\w*|pbkdf2\w*|sha-?\d+|md5)\Z"
    r"|.*[_-]here\Z|\W*\Z|(?:redacted|placeholder|true|false|null|none|nil"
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


# Is given a text, and where its clues stand in that.
_Rule = Callable[[str, list[int]], Iterator[Found]]


def find(text: str) -> list[Found]:
    """Return the secrets in a text, in order and never overlapping."""
    lowered = text.lower()
    if len(lowered) != len(text):  # İ becomes two characters
        lowered = text.replace("İ", "I").lower()
    places: dict[_Rule, list[int]] = {}
    for start, clue in _clues().find(lowered):
        for rule in _RULES_BY_CLUE[clue]:
            places.setdefault(rule, []).append(start)
    candidates = list(_in_base64(text))
    for rule, starts in places.items():
        candidates += rule(text, sorted(starts))
    found: list[Found] = []
    for each in sorted(candidates, key=lambda each: (each.start, each.kind == "key or token")):
        if not found or each.start >= found[-1].end:
            found.append(each)
        elif each.end > found[-1].end:
            found[-1] = found[-1]._replace(end=each.end)
    return found


def decoded(run: str) -> str:
    """Return the text that a run of base64 stands for, or "" if it stands for none."""
    body = run.rstrip("=")
    if len(body) % 4 == 1:
        return ""
    content = binascii.a2b_base64(f"{body}==")
    return content.decode() if content.isascii() else ""


def is_distinctive(value: str) -> bool:
    """Return whether a secret is unlikely to stand anywhere as an ordinary word or number."""
    if value.isdigit():
        return len(value) >= 8 and len(set(value)) > 4
    is_a_passphrase = len(value) >= 16 and max(map(value.count, " -")) >= 2
    return is_a_passphrase or (len(value) >= 7 and _is_odd(value))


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


def _matches_at(pattern: str, text: str, places: list[int]) -> Iterator[re.Match[str]]:
    """Do as `re.finditer` does, for a pattern that starts at a clue or at the `api` of `api_key`.

    That is many times quicker than trying it at every character.
    """
    match_at, kind_before = re.compile(pattern).match, re.compile(rf"(?i){_KIND_OF_KEY}\Z").search
    done = 0
    for place in places:
        kind = text[place] in "kK" and kind_before(text, max(place - 13, 0), place)
        for start in (kind.start(), place) if kind else (place,):
            if start >= done and (match := match_at(text, start)):
                yield match
                done = match.end()


def _vendor_keys(text: str, places: list[int]) -> Iterator[Found]:
    done = 0
    for at in places:
        if at < done or not text.startswith(_PREFIXES, at):
            continue
        prefix = next(each for each in _PREFIXES if text.startswith(each, at))
        key = re.compile(_BASE64_KEY if prefix in _BASE64_PREFIXES else _KEY).match(text, at)
        if key:
            done = key.end()
            if _is_a_keys_body(prefix, key[0][len(prefix) :]):
                yield Found(_KINDS_BY_PREFIX[prefix], at, key.end(), at)


def _is_a_keys_body(prefix: str, body: str) -> bool:
    if len(set(body)) < 3:  # as in a manual's ghp_xxxxxxxx
        return False
    if prefix in _KEY_BODIES:
        return bool(re.fullmatch(_KEY_BODIES[prefix], body)) and _is_random(body)
    return bool(re.search("[A-Za-z0-9]{16}", body)) or (len(body) >= 16 and _is_random(body))


def _in_base64(text: str) -> Iterator[Found]:
    """Yield the runs of base64 that hold a secret, as a Kubernetes secret or a data URL may."""
    # One byte for each character, so that a search for bytes finds the runs.
    outline, end = text.encode("ascii", "replace").translate(_BASE64_OUTLINE), 0
    while (start := outline.find(_SHORTEST_RUN, end)) >= 0:
        end = outline.find(b" ", start)
        end = len(text) if end < 0 else end
        start += text[start - 1 : start + 1] == "\\n"
        inner = decoded(text[start:end]) if end - start < _LONGEST_RUN else ""
        if inner and find(inner):
            padding = text[end : end + 2]
            yield Found(IN_BASE64, start, end + len(padding) - len(padding.lstrip("=")), start)


def _private_keys(text: str, places: list[int]) -> Iterator[Found]:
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


def _rule(kind: str, pattern: str) -> _Rule:
    """Make a rule for a pattern whose last matching group is the secret."""

    def rule(text: str, places: list[int]) -> Iterator[Found]:
        for match in re.finditer(pattern, text):
            group = match.lastindex or 0
            if not re.match(_PLACEHOLDER, match[group]):
                yield Found(kind, *match.span(group), match.start())

    return rule


class _Value(NamedTuple):
    text: str
    start: int
    is_quoted: bool
    line: str = ""  # from its start on

    @classmethod
    def of(cls, match: re.Match[str], ending: str) -> "_Value":
        """Read a value.

        `ending` matches what follows a value without quotes, and is no part of it.
        """
        groups = match.groupdict()
        name = next(n for n in ("wide", "quoted", "bracketed", "bare") if groups.get(n))
        text = match[name]
        if name == "bare":
            text = re.sub(ending, "", re.sub(_END_OF_A_JSON_STRING, "", text))
        line = match.string[match.start(name) : match.end(name) + 300].partition("\n")[0]
        return cls(text, match.start(name), name in ("quoted", "bracketed"), line)

    @property
    def may_be_a_secret(self) -> bool:
        text = self.text
        if len(text) < 4 or re.match(_PLACEHOLDER, text) or re.fullmatch(_PATH_OR_URL, text):
            return False
        is_a_variable = re.fullmatch(r"[A-Z]+(?:_[A-Z0-9]+)+", text)
        # Code closes its bracket, or goes on in the next line.
        is_unclosed = re.fullmatch(r"[^(\[<]*[(\[<][^)\]>]*[^)\]>,(\[{\s]\s*", self.line)
        is_code = not (self.is_quoted or is_unclosed) and re.fullmatch(_CODE, text)
        return not (is_a_variable or is_code)

    def found(self, kind: str, context: int) -> Found:
        return Found(kind, self.start, self.start + len(self.text), context)


def _assignments(text: str, places: list[int]) -> Iterator[Found]:
    """Yield secrets assigned in a line of `.env`, a JSON field, a header or a URL's parameter."""
    for match in _matches_at(_ASSIGNMENT, text, places):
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
        after = value.start + len(value.text)
        if "," in match["sign"] and re.match(r"""\\*["']:""", text[after : after + 5]):
            continue  # the name of JSON's next field
        if match["password"]:
            is_yaml = match["sign"] == ": " and re.match(
                r"(?:[a-z]+|\w+(?:-\w+){2,})\s*(?:\n|\Z)", text[value.start : value.start + 60]
            )
            is_told = is_setting or value.is_quoted or is_parameter or is_yaml
            if _is_password(match["password"], value.text, is_told=bool(is_told)):
                yield value.found("password", match.start())
        elif _is_token(value.text, is_named=bool(match["token"]), is_setting=is_setting):
            yield value.found("key or token", match.start())


def _named_values(pattern: str, text: str, places: list[int]) -> Iterator[Found]:
    """Yield the secrets of a pattern in which a `_NAME` labels a value, so leaving little doubt."""
    for match in _matches_at(pattern, text, places):
        value = _Value.of(match, r"""(?:\\n|</|["']).*|[,;}\]]+\Z""")
        yield from _if_secret(match, value, match.start())


def _if_secret(name: re.Match[str], value: _Value, context: int) -> Iterator[Found]:
    """Yield a value that a match of `_NAME` labels, unless it does not look like a secret."""
    if not value.may_be_a_secret:
        return
    if name["password"]:
        if _is_password(name["password"], value.text, is_told=" " not in value.text):
            yield value.found("password", context)
    elif _is_token(value.text, is_named=True, is_setting=False):
        yield value.found("key or token", context)


def _table_cells(text: str, places: list[int]) -> Iterator[Found]:
    """Yield the cells under a heading such as "Password", or beside such a label in a row."""
    for name in _matches_at(rf"""(?i){_NAME}[ `*"]*(?=[|,;\t│\r\n])""", text, places):
        start = text.rfind("\n", max(name.start() - 1000, 0), name.start()) + 1
        if name.start() - start > 1000 or not re.search(_TABLE_CELL, text[start : name.start()]):
            continue
        rows = _rows_from(text, start)
        heading = next(rows, [])
        column = next(
            (n for n, x in enumerate(heading) if 0 <= name.start() - x.start < len(x.text)), -1
        )
        if column < 0:
            continue
        cells = [row[column] for row in rows]
        if (
            not column
            and len(heading) == 2
            and text[start : heading[0].start].lstrip().startswith(("|", "│"))
        ):
            cells = heading[1:]
        # Such a table is often one of settings or of code, so a plain word in it is no password.
        for cell in cells:
            if _is_odd(cell.text):
                yield from _if_secret(name, cell, cell.start)


def _rows_from(text: str, start: int) -> Iterator[list[_Value]]:
    """Yield the cells of the line that starts here, and of the next ones that have as many."""
    width, delimiter = 0, None
    for line in re.compile(r"[^\n]+|\n(?=\r?\n)").finditer(text, start):
        if width and re.fullmatch(r"[-─┼├┤+|:= \r]+", line[0]):
            continue
        delimiter = delimiter or next((each for each in "|│\t,;" if each in line[0]), None)
        if not delimiter:
            return
        content = rf'"([^"]*)"|[`*]*([^{delimiter}]*?)[`*]*'
        cell = rf"(?:^|(?<=[{delimiter}])) *(?:{content}) *\r?(?=[{delimiter}]|$)"
        found = list(re.finditer(cell, line[0]))
        if line[0].lstrip().startswith(("|", "│")):
            found = found[1:-1]
        cells = [
            _Value(x[x.lastindex or 0], line.start() + x.start(x.lastindex or 0), is_quoted=False)
            for x in found
        ]
        is_a_heading = all(
            re.fullmatch(r"[\w .()#-]{0,40}", each.text) for each in cells[:1] + cells[2:]
        )
        if len(cells) < 2 or len(cells) != (width or len(cells)) or not (width or is_a_heading):
            return
        width = len(cells)
        yield cells


def _over_several_lines(text: str, places: list[int]) -> Iterator[Found]:
    """Yield the secrets whose name may stand on another line, also in a listing of a file."""
    unprefixed = re.sub(_LINE_PREFIX, lambda prefix: " " * len(prefix[0]), text)
    for each in dict.fromkeys([text, unprefixed]):
        for pattern in (_NAME_AND_VALUE, _XML_ELEMENT, _BLOCK):
            yield from _named_values(pattern, each, places)
        yield from _table_cells(each, places)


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
        is_a_name = value.isdigit() or re.fullmatch(r"[a-z]+\d*[a-z]?(?:_[a-z]+)+", value)
        return is_setting or is_one_run or (_is_odd(value) and not is_a_name)
    is_long = len(value) >= 20 and _is_random(value)
    return is_long and (is_setting or not re.search(_HASH_OR_UUID, value))


def _describes(word: str) -> bool:
    return word.lower() in _DESCRIBING.split() or bool(
        re.search(r"(?:ed|ing|ly|[ai]ble|n't)\Z", word)
    )


def _english_sentences(text: str, places: list[int]) -> Iterator[Found]:
    for match in _matches_at(_ENGLISH, text, places):
        value = _Value.of(match, r"""(?:\\n.*|\*\*|[,;:.?)"'`])+\Z""")
        is_a_heading = "\n" in match[0] and not match["verb"] and "," in value.text
        if is_a_heading or not value.may_be_a_secret:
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


def _cjk_sentences(text: str, places: list[int]) -> Iterator[Found]:
    if text.isascii():
        return
    for match in _matches_at(_CJK, text, places):
        value = _Value.of(match, r"""[,;.?)"'`]+\Z""")
        if not value.may_be_a_secret:
            continue
        rest = text[value.start + len(value.text) :][:6]
        if re.match(_WHERE_OR_HOW_IT_IS_KEPT, rest):
            continue
        # "パスワードは bcrypt で…" goes on, where a sentence that tells one ends.
        ends = re.match(r" ?(?:\Z|[\n。、，！,.」』”]|です|だ|ね|よ|に[変設し]|[了啊哦吧])", rest)
        is_told = bool(ends and re.search("[はを是为為成：]|って|\\A\\Z", match["verb"]))
        if match["password"] and _is_password(match["password"], value.text, is_told=is_told):
            yield value.found("password", match.start())
        elif _is_token(value.text, is_named=False, is_setting=False):
            yield value.found("key or token", match.start())


def _passwords_told_first(text: str, places: list[int]) -> Iterator[Found]:
    for match in re.finditer(_VALUE_FIRST, text):
        value = _Value.of(match, r"\Z")
        if value.may_be_a_secret and _is_odd(value.text):
            yield value.found("password", value.start)


_PASSWORD_CLUES = ("pass", "pw", "pin")
_NAME_CLUES = (
    *_PASSWORD_CLUES,
    "パスワード",
    "密",
    "psk",
    "key",
    "secret",
    "token",
    "credential",
    "auth",
)
_CJK_CLUES = (
    "パス",
    "暗証",
    "合言葉",
    "api キー",
    "apiキー",
    "トークン",
    "密",
    "口令",
    "金鑰",
    "令牌",
)
# A rule runs only on a text that holds one of its clues, so most texts compile no pattern.
_RULES: list[tuple[Iterable[str], _Rule]] = [
    (map(str.lower, _PREFIXES), _vendor_keys),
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
        (
            "curl ",
            "mysql",
            "mariadb",
            "sshpass",
            "redis-cli",
            " login ",
            "storepass",
            "keypass",
            "env ",
        ),
        _rule(
            "password",
            r"""(?:curl [^\n]{0,300}?(?<= )(?:-u|--user) ?["']?[^\s:]+:|sshpass -p ?["']?"""
            r"""|(?:mysql|mariadb)\w* [^\n]{0,200}?(?<= )-p["']?|redis-cli [^\n]{0,200}?-a ["']?"""
            r"""|-(?:store|key)pass ["']?|\bENV \w*(?:PASSWORD|PASSWD|SECRET) ["']?"""
            r"""|docker login [^\n]{0,200}?-p ["']?)([^\s"']{4,})""",
        ),
    ),
    (_NAME_CLUES, _assignments),
    (_NAME_CLUES, _over_several_lines),
    ((*_PASSWORD_CLUES, "key", "secret", "token"), _english_sentences),
    ((*_PASSWORD_CLUES, *_CJK_CLUES), _cjk_sentences),
    (("my pass", "ur pass", "the pass", " password", "がパスワード", "密"), _passwords_told_first),
]
_RULES_BY_CLUE: dict[str, list[_Rule]] = {}
for _its_clues, _each in _RULES:
    for _clue in set(_its_clues):
        _RULES_BY_CLUE.setdefault(_clue, []).append(_each)


@cache
def _clues() -> Needles:
    return Needles(_RULES_BY_CLUE)

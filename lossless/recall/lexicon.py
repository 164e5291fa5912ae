"""What is known of words before any memory is read: how rare each is, and a few that only ask."""

import gzip
from functools import cache
from importlib.util import find_spec
from pathlib import Path

# On the Zipf scale, the logarithm of uses in a billion words: "the" is 7.7, and "kiln" 3.
_WORTHLESS = 6.3
_RARE = 3.0
_UNLISTED = 2.7
# A word this common, such as "does" or 時, finds lines only if the question has no other.
COMMON = (_WORTHLESS - 5.6) / (_WORTHLESS - _RARE)


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


QUESTION_WORDS = word_set(
    "what when where which who whom whose why how did do does was were we i you"
)
# They ask what was said. Many are rare enough to pass for a subject, as they do after "about".
ASKING = QUESTION_WORDS | word_set("""
    ask asked chat chats chatted chatting conversation conversations describe described discuss
    discussed discusses discussing discussion discussions happen happened kind kinds mention
    mentioned mentioning mentions recall recap remember remind said say saying says sort sorts
    speak spoke spoken stuff summarise summarize talk talked talking talks tell tells thing things
    told according regarding concerning earlier agree agreed decide decided show please anything
    話 話す 喋る 言う 教える 覚える 思い出す 記憶 会話 相談 議論 件 要約 纏める 纏め 見せる 振り返る
    振り返り 説明 やり取り 遣り取り 決める 先日 以前 前 最近 この間 こないだ お喋り
    告诉 请问 讨论 聊天 聊 聊到 聊过 谈 谈到 谈过 讲 提 提到 提过 说过 说到 对话 记得 事情 东西 来着
    啥 咱们 咱俩 有关 关于 之前 哪些 哪个 哪里 哪儿 哪天 多少 为什么 怎么样 如何 是不是 有没有
""")
AUXILIARIES = word_set("am is are be been being has have had can could will would should")
OF_TALK = ASKING - QUESTION_WORDS
# With a time and nothing else, these ask for all of that time.
OVERVIEW = word_set("""
    bring brought came catch conclude concluded conclusions content contents cover covered deciding
    decision decisions details everything line lines list log logs main message messages session
    sessions subject subjects summary topic topics transcript type types wrote write worked working
    continue far later overview rundown accomplish accomplished dialogue achieve achieved finish
    finished gist recount tackle tackled takeaways pull figure figured key points display history
    highlights progress review replay print read share exactly actually hey hi ok okay thanks
    中 内 一杯 ログ 履歴 記録 進む 進める 続き 続ける 起こる 出来事 進捗 要点 チャット 決まる 決定
    作業 内容 結論 話題 全部 表示 知る
    回忆 回顾 总结 记录 发生 进展 要点 决定 结论 话题 干 能不能 看看 主要 呀 嘛 一下
""")
# Beside a time, these ask what happens then.
EVENTS = word_set("""
    plan plans planned schedule scheduled agenda calendar appointment appointments event events
    happens happening coming upcoming due free busy mind
    予定 用事 空く 安排 计划 打算 事 事儿 有空
""")
# Signs of what a question is after. Each is only a feature, whose worth is fitted.
CUES = {
    "when": r"^\W*(?:when|how long ago|wh(?:at|ich) (?:day|date|month|year))\b"
    r"|いつ(?![もか])|何日|什[么麼][时時]候|哪天|[几幾][号號]",
    "command": r"\b(?:commands?|cmd|one-liner|invocation|incantation|snippet|shell|run|ran)\b"
    r"|コマンド|命令|指令",
    "how": r"\bhow(?:'d| did| do| can)\b|\bdo to\b|どうやって|怎[么麼](?![样樣])|如何",
    "why": r"\b(?:why|how come|reasons?|decided?|agreed?|cho+se|think|sa(?:y|id)|t[eo]l[ld]"
    r"|talk|discuss|mention|suggest)|なぜ|なんで|どうして|理由|決め|話し|言っ|[为為]什|[决決]定|[说說聊]",
    "change": r"\b(?:edit|chang|modif|touch|updat|(?:re)?wr[io]t|creat|patch)"
    r"|編集|変更|修正|更新|書き換え|修改|[编編][辑輯]|改",
    "past": r"\b(?:was|were|did|had|\w+'d|\w{3,}(?<!e)ed|ago)\b"
    r"|(?<![あわしな])た(?![いちく])|した|[了过過]",
    "now": r"\b(?:now(?:adays)?|still|current(?:ly)?|these days|any ?more|latest|end(?:ed)? up)\b"
    r"|今|いま|現在|まだ|結局|最近|现在|目前|[还還](?![记記])|到底|最[后後]",
}
# How a person begins to correct what was just said.
CORRECTING = (
    r"\W*(?:(?:oh|um+|er+|wait|sorry|oops)\W+)*(?:(?:no+|nope|nah|actually|correction)\b"
    r"(?! \w+[.!]?$)|not (?:quite|exactly|really|\w+,)|i meant"
    r"|that's (?:not|wrong)|scratch that|make that"
    r"|(?:あ|ごめん)?\W*(?:いや|違う|ちがう|ううん|じゃなくて|間違え|訂正)"
    r"|[啊哦]?\W*(?:不是|不[对對]|[说說记記搞][错錯]|更正))"
)
ASKS_OUTRIGHT = r"(?i)[?？]|^\W*(?:wh(?:at|en|ere|ich|o|y)|how|is|are|do(?:es)?)\b|[吗嗎呢]|かな"
# A question with these asks what was, or what was said.
LOOKING_BACK = (
    r"\b(?:did|didn't|was|were|\w+'d|ago|again|remember|remind|recall|said|told|mentioned)\b"
    r"|\bha(?:ve|s|d) (?:i|we|you)\b|っけ|覚えて|た[の？?]|言って|来着|[记記]得|[过過]"
)
# What is said to greet, thank, agree or take leave. A message of nothing else has no subject.
PLEASANTRY = (
    r"\b(?:h(?:i+|ey+|ello+|iya)(?: there| again| you)?"
    r"|(?:good ?)?(?:morning|afternoon|evening|night)"
    r"|how(?: a|')?re (?:you|things)(?: doing)?(?: today)?|how(?:'s| is| was) (?:it going|your day)"
    r"|(?:what'?s up|thanks?(?: you)?|thx|cheers)(?: so much| a lot)?|(?:good)?bye|see (?:you|ya)"
    r"|ok(?:ay)?|ye(?:s|ah|p)|no(?:pe)?|sure|cool|nice|great|lol|(?:ha)+|hm+|oh|please|sleep well"
    r"|go ahead|continue|sounds good|that works|got it|i'm (?:back|home)|later|tomorrow)\b"
    r"|(?:おはよ|ありがと)う?(?:ございま(?:す|した))?|こん(?:にち|ばん)[はわ]"
    r"|おやすみ(?:なさい)?|ただいま"
    r"|お疲れ(?:様|さま)?(?:です)?|また(?:ね|明日)|じゃあね?|元気|うん|はい|そうだね|了解|なるほど"
    r"|[你您]好|早上好|早安?|晚上好|晚安|[谢謝]+你?|再[见見]|明天[见見]|拜拜|在[吗嗎]|我回[来來]了"
    r"|好的?|嗯+|哈+|[啊呀啦哦]"
)

_IRREGULAR = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, dig dug, draw drew drawn,
    drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt,
    fight fought, find found, fly flew flown, foot feet, forget forgot forgotten,
    freeze froze frozen, get got gotten, give gave given, go goes went gone, grow grew grown,
    hang hung, hear heard, hide hid hidden, hold held, keep kept, know knew known, lead led,
    learn learnt, leave left, lend lent, lose lost, make made, man men, mean meant, meet met,
    mouse mice, pay paid, person people, ride rode ridden, run ran, see saw seen, sell sold,
    send sent, shoot shot, sing sang sung, sit sat, sleep slept, spend spent, stand stood,
    steal stole stolen, swim swam swum, take took taken, teach taught, think thought,
    throw threw thrown, tooth teeth, understand understood, wake woke woken, wear wore worn,
    wife wives, win won, woman women, write wrote written
"""
WORD_FORMS = {word: forms.split() for forms in _IRREGULAR.split(",") for word in forms.split()}


def rarity(word: str, *languages: str) -> float:
    """Return 0 for a word as common as "they", up to about 1 for a name, in any language given."""
    zipf = max(frequencies(code).get(word, _UNLISTED) for code in languages)
    return max((_WORTHLESS - zipf) / (_WORTHLESS - _RARE), 0)


@cache
def frequencies(language: str) -> dict[str, float]:
    """Return the Zipf frequency of each word that wordfreq lists. Importing it takes longer."""
    import msgpack

    spec = find_spec("wordfreq")
    assert spec and spec.origin
    path = Path(spec.origin).with_name("data") / f"small_{language}.msgpack.gz"
    bands = msgpack.unpackb(gzip.decompress(path.read_bytes()))[1:] if path.exists() else []
    found: dict[str, float] = {}
    for centibels, band in enumerate(bands):
        found.update(dict.fromkeys(band, 9 - centibels / 100))
    return found

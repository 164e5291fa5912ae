"""Words that carry a question rather than its subject, and English forms that no stemmer joins."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FUNCTION_WORDS = _words("""
    a about above after again against all also am an and another any anything are around as at
    be because been before being below between both but by can could did do does doing done during
    each else ever every everything few for from further had has have having he her here hers
    herself him himself his how i if in into is it its itself just let many may me might mine more
    most much must my myself no nor not now of off on once only onto or other our ours ourselves
    out over own per please same shall she should so some something such than that the their
    theirs them themselves then there these they this those through to too under until up upon us
    very was we were what whatever when where whether which while who whom whose why will with
    within would yes yet you your yours yourself
    aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't wasn't weren't won't
    wouldn't shouldn't according regarding concerning earlier
""")

# Ways of asking what was said. They are filler in a question, but a search may be for one.
TALK_WORDS = _words("""
    ask asked chat chats chatted chatting conversation conversations describe described discuss
    discussed discusses discussing discussion discussions happen happened kind kinds mention
    mentioned mentioning mentions recall recap remember remind said say saying says sort sorts
    speak spoke spoken stuff summarise summarize talk talked talking talks tell tells thing things
    told
""")
# With a time and nothing else, these ask for all of it: a decision rarely says "decide".
BROAD_WORDS = _words("""
    agree agreed bring brought came catch come conclude concluded content contents cover covered
    decide decided decision decisions details find get give go going got know last left line lines
    list log logs made main make message messages session sessions show subject subjects summary
    time topic topics transcript type types want went work worked working write wrote
    continue day far later overview rundown accomplish accomplished conclusions deciding dialogue
    achieve achieved finish finished gist recount tackle tackled takeaways
    中 内 內 一杯 ログ 履歴 記録 進む 進める 続き 続ける 起こる 出来事 進捗 要点 チャット
    回忆 回憶 回顾 回顧 总结 總結 记录 記錄 发生 發生 进展 進展 要點
    決 決める 決まる 決定 作業 内容 結論 話題 决定 结论 話題 话题 內容 做 干 幹
""")
# Beside a time these only ask, though each of their words could be a subject.
ASKING_PHRASES = (
    r"\b(?:(?:pull|look) up|(?:read|look|play) back|what'?s new"
    r"|(?:like|want|need) to (?:see|read|know)|fill me in|(?:walk|take) me through"
    r"|(?:refresh|jog) my memory|i forg[oe]t(?= wh)|(?<=you )(?:kindly )?share|kindly"
    r"|what (?:exactly|progress|questions)|(?:(?<=we )|(?<=\bi ))(?:actually|end(?:ed)? up)"
    r"|(?:touch(?:ed)?|focus(?:ed)?|settled?) on|(?:deal|dealt|busy) with|figured? out"
    r"|on my mind|highlights(?= from| of)"
    r"|(?<!about )(?<!about the )(?:(?:key|main) points|(?:chat|conversation) history))\b"
    r"|^\W*(?:hey|hi|ok|okay)\b(?=,| so| what)|(?<=[?,.] )(?:thanks|thank you)\W*$"
    r"|^\W*(?:print|display|replay|review)(?=\s+(?:the |our )?(?:conversation|chat|session)|\s*$)"
)
QUESTION_WORDS = _words(
    "what when where which who whom whose why how did do does was were we i you"
)

# Beside another word, as in "why did we choose Postgres?", these are not what is sought.
LIGHT_VERBS = _words("use used choose chose")
PREPOSITIONS = _words("on in at during from over since")
WORDS_FOR_A_WHOLE_TALK = _words("""
    conversation conversations chat chats discussion discussions session sessions talk talks day
    work decisions topics
""")

# Ways of pointing at the past, or of asking, which the dictionary would cut into content words.
JAPANESE_FRAMES = (
    "この[前間]|こないだ|先日|以前|最近|^前[にはも]?(?=[話言聞教相]|$)"
    "|(?<=[とのはも、])前に(?=[話言聞教相])|^前に|何時(?!間)|っていう|という|を表示して|知りたい|おしゃべり(?=し)"
)
# As the dictionary spells them.
JAPANESE_FUNCTION_WORDS = _words("""
    為る 有る 居る 成る 遣る 呉れる 貰う 下さる 頂く 仕舞う 出来る 致す 御座る 無い 欲しい つく よう
    様 そう みたい どんな どう 事 こと 物 もの 為 所 方 時 頃 辺り 全部 全て 何 奴 訳 筈 他
""")
JAPANESE_TALK_WORDS = _words("""
    話 話す 喋る 言う 教える 覚える 思い出す 記憶 会話 相談 議論 件 要約 纏める 纏め 見せる 振り返る
    振り返り 説明 やり取り 遣り取り
""")

CHINESE_FILLER = _words("""
    我们 我們 你们 你們 咱们 咱們 他们 他們 什么时候 什麼時候 为什么 為什麼 什么 什麼 甚麼 怎么样
    怎麼樣 怎么 怎麼 如何 哪些 哪个 哪個 哪里 哪裡 哪儿 多少 关于 關於 有关 有關 告诉 告訴 请问
    請問 帮我 幫我 讨论 討論 聊天 聊到 聊过 聊過 聊 谈到 談到 谈过 談過 提到 提过 提過 说过 說過
    说到 說到 对话 對話 记得 記得 一下 事情 东西 東西 时候 時候 有没有 有沒有 是不是 那个 那個
    这个 這個 还记得 還記得 记不记得 記不記得 之前 以前 来着 來著 那次 那部 那本 哪儿 哪兒 哪天
    咱俩 咱倆 能不能 想知道 看看 主要 呀 嘛 会話 相談 議論 全部 啥 的 了 是 吗 嗎 呢 吧 啊 我 你
""")
# Words that hold a filler character.
CHINESE_KEPT = _words(
    "目的 的士 了解 酒吧 网吧 網吧 自我 迷你 无聊 無聊 我慢 怪我 終了 完了 了承 是非 是正 喇嘛"
)
CHINESE_GRAMMAR = (
    "是在和与與跟有说說谈談讲講过過都些请請问問还還就也把被给給对對到从從着著那这這么麼谁誰哪想里裡"
)
KOREAN_PARTICLES = _words("에서 으로 에게 부터 까지 은 는 이 가 을 를 에 의 도 와 과 로")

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

"""Texts against which a similarity is judged, so that nothing depends on one model's scale."""

import re

# They stand in for the rest of a memory that is still small.
EVERYDAY = (
    "The ferry leaves from the second pier.",
    "Could you rename that variable?",
    "My aunt grows tomatoes on her balcony.",
    "Interest rates fell again in the autumn.",
    "He sprained an ankle playing squash.",
    "Which violin strings last longest?",
    "I never know what to wear in this weather.",
    "That sounds like a long day.",
    "The build passes now.",
    "We got lost on the way to the museum.",
    "Thanks, that helps a lot.",
    "Glaciers carved most of these valleys.",
    "駅前に新しい本屋ができた。",
    "この書類はどこに出せばいいですか。",
    "祖父は毎朝ラジオを聞いている。",
    "洗濯物がなかなか乾かない。",
    "それは大変だったね。",
    "試合は延長戦になった。",
    "地铁今天特别挤。",
    "这个词是什么意思？",
    "邻居家在装修，吵得很。",
    "我把钥匙忘在办公室了。",
    "听起来不错。",
    "这部小说的结局出人意料。",
)
# Nonsense has a vector too, and it lies near these, as do lines such as "lgtm".
GIBBERISH = ("zxqj", "bvkwrp", "hjgfdl ptkmz", "xq7vz2", "asdfgh", "ぬぽぎゅべ", "囧龘靐齉")
_IN_ENGLISH = ("What was it again?", "what did I say about it", "When did we do that?")
_IN_JAPANESE = ("なんだっけ", "私って何だったっけ？", "どうなったんだっけ")
_IN_CHINESE = ("是什么来着", "我说过什么？", "你还记得吗")


def empty_questions(like: str) -> tuple[str, ...]:
    """Return questions with no subject, in the language of this text."""
    if re.search("[ぁ-ヺ]", like):
        return _IN_JAPANESE
    return _IN_CHINESE if re.search("[一-鿿]", like) else _IN_ENGLISH

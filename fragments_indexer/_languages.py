"""Tell English from other languages, because the default model reads no other."""

import re

_SPACED = """
aber auch auf aus bei das dass dem den der des die ein eine einen es für habe ich ist kann mit nach
nicht noch oder sich sie sind und von wenn werden wie wir wird zu zum
al como cuando de del el en está hay la las lo los más para pero por porque puedes que qué se su
un una
au avec ce cette dans du elle est et il je le les mais ne nous pas pour qui sont sur tu une vous
ao com da em isso mas na não são um uma você
che della di gli non più questo sono
dat een het ik maar naar niet op te van voor wat zijn
а бы был была было в во вот вы да для до его если есть еще ещё же за и из или к как когда ли меня
мне можно мы на надо не нет но нужно о он она они от по после почему при с так то только ты у уже
что чтобы это этот я
אבל או אחרי איך אין אם אנחנו אני את אתה גם היא היה הוא הם זה זאת יש כדי כי כל לא לי למה לפני מה
עם על צריך רק של שלי שלנו
أن أو إذا إلى التي الذي بعد على عن في قبل كان كل كيف لا لم لماذا ما مع من هذا هذه هل هو هي
από αυτό για δεν είναι η θα και με μια να ο οι που πώς σε στη στην στο τα τη την της τι το του των
"""
_UNSPACED = """
一下 一个 不是 不要 为什 什么 今天 他们 但是 你们 使用 可以 因为 如何 如果 已经 帮我 应该 怎么
我们 我想 我的 所以 时候 是否 没有 现在 的时 知道 还是 这个 这样 这是 那个 问题 需要
ありがとうございます しています してください しました できません ですか という ないこと について
これは それは から ので ため
了 在 和 就 也 都 把 被 吗 呢 吧
은 는 이 가 을 를 에 의 도 로 고 서 다 요 하 한 해 합 니 습 있
"""
FUNCTION_WORDS = f"{_SPACED} {_UNSPACED}"
"""Words too common in other languages to tell two texts apart."""

_FOREIGN = frozenset(_SPACED.split())
_WORD = re.compile(r"[^\W\d_]+")
_OTHER_SCRIPT = re.compile(r"[^\W\d_\x00-\u024f]")
_MAX_OTHER_LETTERS, _MAX_FOREIGN_WORDS = 0.2, 0.15


def is_english(text: str) -> bool:
    """Say whether a text is English or code, but for a word here and there."""
    if text.isascii() and len(_FOREIGN.intersection(text.lower().split())) < 2:
        return True  # the usual case, at a fifth of the cost
    words = _WORD.findall(text.lower())
    if len(_OTHER_SCRIPT.findall(text)) > _MAX_OTHER_LETTERS * sum(map(len, words)):
        return False
    # A name may have an accent in any language, so only small words count for that.
    accented = [word for word in _WORD.findall(text) if word.islower() and not word.isascii()]
    foreign = [word for word in words if word in _FOREIGN and word.isascii()] + accented
    return len(set(foreign)) < 2 or len(foreign) <= _MAX_FOREIGN_WORDS * len(words)

import pytest

from fragments_indexer import terms_of


def shares_a_term(query, text):
    return bool(terms_of(query).keys() & terms_of(text).keys())


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("connection", "It ran out of Connections."),
        ("cafe", "Meet at the café"),
        ("cafe\u0301", "Meet at the café"),
        ("user", "Call getUserById first"),
        ("getuserbyid", "Call getUserById first"),
        ("server", "HTTPServer hangs"),
        ("retries", "Set max_retries=3"),
        ("e5-large", "We chose e5-large."),
        ("1.0.21", "Pinned to 1.0.21, for now"),
        ("a::b", "Use a::b there"),
        ("NOT", "NOT IN drops nulls"),
        ("Maria", "Maria’s laptop"),
        ("缓存", "我们决定把缓存放在边缘节点"),
        ("設定", "サーバーの設定を変更した"),
        ("redis", "我们用redis做缓存"),
        ("שרת", "הבעיה היא בשרת"),
        ("сервер", "Сервер упал"),
        ("שרת", "וכשהשרת נופל"),
        ("كتاب", "قرأت الكتاب"),
        ("مكتبة", "وبالمكتبات"),
        ("احمد", "أَحْمَد"),
        ("миграция", "Миграции зависают"),
        ("счетчик", "Сбрось счётчики"),
        ("βαση", "Η βάση δεδομένων"),
        ("ΔΕΔΟΜΕΝΑ", "Η βάση δεδομένων"),
        ("锁", "迁移在等待表锁释放"),
        ("हिन्दी", "यह हिन्दी में है"),
    ],
)
def test_a_word_is_found_however_it_sits_in_the_text(query, text):
    assert shares_a_term(query, text)


@pytest.mark.parametrize(
    ("query", "text"),
    [("天气", "我们决定把缓存放在边缘节点"), ("the pool", "the oven"), ("NOT", "it is not so")],
)
def test_unrelated_texts_share_no_term(query, text):
    assert not shares_a_term(query, text)


@pytest.mark.parametrize("text", ["", "the and of", "don't", '"(* --', "\ud83d", "🚀"])
def test_stop_words_and_punctuation_give_no_terms(text):
    assert terms_of(text) == {}


def test_a_whole_identifier_matches_more_than_its_parts_do():
    query = terms_of("pool_size").keys()
    assert query & terms_of("size of the pool").keys() < query & terms_of("pool_size").keys()

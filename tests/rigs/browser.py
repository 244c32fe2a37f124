"""Use the page in a browser, as a person does."""

from tests.rigs.waiting import eventually

HTML = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'
"""The fixture `page` fails a test in which this runs."""

_LEFT_EDGES = """(element, words) => words.map((word) => {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (texts.nextNode() && !texts.currentNode.data.includes(word));
  const [range, at] = [new Range(), texts.currentNode.data.indexOf(word)];
  range.setStart(texts.currentNode, at);
  range.setEnd(texts.currentNode, at + word.length);
  return [...range.getClientRects()].map((box) => box.left);
})"""


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def open_row(page, text):
    page.locator(".row", has_text=text).first.click()


def left_to_right(locator, *words):
    """Give some words of an element in the order in which they are drawn. None may be broken."""

    def measure():  # an element that has just been replaced has no place
        edges = locator.evaluate(_LEFT_EDGES, words)
        return all(edges) and edges

    edges = eventually(measure)
    assert [len(each) for each in edges] == [1] * len(words)
    return [word for _, word in sorted(zip(edges, words, strict=True))]

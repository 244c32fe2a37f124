"""A bank with the real model and index, and no daemon in between."""

from brain_inject.bank.settings import Settings
from brain_inject.protocol.conversation import Conversation, Exchange
from brain_inject.protocol.search import Query
from brain_inject.recall._strategies import drift_cues, drift_judge, drift_search
from brain_inject.recall.pipeline import Sources, recall
from brain_inject.walker.walker import Walker
from fragments_indexer import Collection, Index, sync
from tests.rigs.user import write_files


class SmallBank:
    def __init__(self, folder, embedder):
        self.notes = Collection("brain", folder / "notes")
        self.index = Index(folder / "index", embedder)
        self.walker = self.new_walker()
        self.close = self.index.close

    def new_walker(self):
        return Walker(self.index, {"brain": [self.notes]})

    def add(self, notes, *, embed=True):
        write_files(self.notes.folder, notes)
        sync(self.index, self.notes)
        while embed and self.index.embedder.ready and self.index.embed_batch():
            pass
        return self

    def judged(self, prompt, *replies, **settings):
        talk = Conversation(prompt, tuple(Exchange("Carry on.", reply) for reply in replies))
        chosen = Settings(**settings)
        pool = drift_search(drift_cues(talk, chosen), self.walker, chosen)
        return drift_judge(pool, chosen) if pool else []

    def recalls(self, prompt, *replies, **settings):
        return [
            c.passage.path for c in self.judged(prompt, *replies, **settings) if not c.barred_by
        ]

    def finds(self, text, **options):
        return [hit.path for hit in self.walker.search(Query(text, **options))]

    def recall(self, conversation):
        return recall(conversation, Sources(self.walker, self.notes.folder), Settings())

"""A folder of notes with its index, as the indexer's tests use it."""

from fragments_indexer import Collection, Embedder, Filter, Index, sync, terms_of

EVERYTHING = Filter()
NOTES = {
    "ops/pool.md": "# Connection pool\n\nPostgres ran out of connections until we added pgbouncer.",
    "food/bread.md": "# Sourdough\n\nThe starter needs feeding twice a day in summer.",
}


class CountingEmbedder(Embedder):
    """The real embedder, with a record of what indexing asked of it."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.texts = []

    def embed_in_background(self, texts):
        self.texts += texts
        return super().embed_in_background(texts)


class IndexedFolder:
    def __init__(self, root, embedder):
        self.folder = root / "bank" / "fragments"
        self.folder.mkdir(parents=True)
        self.collection = Collection("brain", self.folder)
        self.index_folder = root / "index"
        self.embedder = embedder
        self.open()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.index.close()

    def open(self, **options):
        self.index = Index(self.index_folder, self.embedder, **options)
        self.index.restore()

    def reopen(self, **options):
        self.index.close()
        self.open(**options)

    def write(self, files):
        for path, content in files.items():
            file = self.folder / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def sync(self, files=None):
        self.write(files or {})
        sync(self.index, self.collection)
        while self.embedder.ready and self.index.embed_batch():
            pass

    def passages(self, words, within=EVERYTHING):
        return self.index.passages(self.index.matching(terms_of(words), 100, within))

    def find(self, words, within=EVERYTHING):
        """Name the files that hold any of the words."""
        return sorted({passage.path for passage in self.passages(words, within)})

    def nearest(self, text):
        """Name the file whose meaning is nearest."""
        (vector,) = self.embedder.embed([text])
        (passage,) = self.index.passages(self.index.nearest(vector, 1, EVERYTHING))
        return passage.path

    def problems(self):
        return {path: cause for _, path, cause in self.index.census().problems}

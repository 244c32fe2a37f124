"""A mistake in the user's settings costs no index."""

import pytest

from tests.rigs.notes import INVOICES, NOTES


@pytest.mark.parametrize(
    "mistake", ["chunk_char = 5", "top_k = ", 'model = "Xenova/all-MiniLM-L6-v3"']
)
def test_the_vectors_outlast_it(user, mistake):
    user.configure(chunk_chars=300)
    project, good = user.project(dict(NOTES)), user.home.settings.read_text()
    user.stop_daemon()
    user.home.settings.write_text(f"{good}{mistake}\n")
    project.run("doctor", status=1)
    project.chat().submit("Why is the invoice a cent off?")
    user.stop_daemon()

    # Without a model, any vector that the index has must be from before.
    user.home.settings.write_text(good)
    user.environment |= {"BRAIN_INJECT_MODELS": str(user.folder / "none"), "HF_HUB_OFFLINE": "1"}
    project.run("index")
    assert project.json("status")["bank"]["unembedded"] == 0
    assert project.json("search", "invoice")[0]["path"] == INVOICES

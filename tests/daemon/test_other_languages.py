"""A bank that the default model cannot read says so, and one command mends that."""

import pytest

from tests.rigs.commands import report
from tests.rigs.notes import NOTES
from tests.rigs.user import Project

HEBREW = {
    "backup.md": "# גיבוי מסד הנתונים\n\nהגיבוי רץ כל לילה בשתיים ונשמר שלושים יום.",
    "dana.md": "# דנה מעדיפה הודעות\n\nדנה לא עונה לטלפון בבוקר. צריך לשלוח לה הודעה כתובה.",
}
POLISH = {"a.md": "Kopia bazy powstaje każdej nocy i będzie przechowywana przez trzydzieści dni."}
INDONESIAN = {"a.md": "Faktur dikirim kepada pelanggan pada hari terakhir setiap bulan."}
COMMAND = "`brain-inject index --multilingual`"


def fixes(project):
    return " ".join(each["fix"] or "" for each in report(project, "doctor")["findings"])


@pytest.mark.parametrize(
    ("notes", "is_said"), [(HEBREW, True), (POLISH, True), (INDONESIAN, True), (NOTES, False)]
)
def test_index_and_doctor_say_so(shared_user, notes, is_said):
    project = shared_user.project(notes)
    assert (COMMAND in project.run("index").stderr, COMMAND in fixes(project)) == (is_said, is_said)


def test_doctor_says_so_of_the_store_too(shared_user):
    project = shared_user.project(NOTES)
    project.run("store", "write", "episodic", "call", "הלקוח ביקש החזר כספי", "--text")
    project.run("store", "query", "החזר")
    assert COMMAND in fixes(project)


def test_a_switch_that_cannot_download_says_why_and_changes_nothing(user):
    project = Project(user, user.folder / "shop")
    user.environment |= {"BRAIN_INJECT_MODELS": str(user.folder / "none"), "HF_HUB_OFFLINE": "1"}
    assert "offline" in project.run("init").stderr.lower()
    assert "offline" in project.run("index", "--multilingual", status=1).stderr.lower()
    assert not user.home.settings.exists()


@pytest.mark.external
def test_after_the_switch_a_paraphrase_is_recalled(user):
    project, prompt = user.project(HEBREW), "איך הכי כדאי ליצור קשר עם דנה לפני הצהריים?"
    assert project.json("search", "copia de seguridad de la base de datos") == []
    assert COMMAND not in project.run("index", "--multilingual").stderr
    assert (
        project.json("search", "copia de seguridad de la base de datos")[0]["path"] == "backup.md"
    )
    assert (project.recalls(prompt), project.recalls("שנה את צבע הכפתור לכחול")) == (
        ["dana.md"],
        [],
    )

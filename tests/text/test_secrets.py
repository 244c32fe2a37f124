"""Credentials and private text are found and taken out. Every credential here is made up."""

import random
import string
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.redaction import filled, forms
from brain_inject.text.secrets import PRIVATE, find_secrets, redact


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


PEM = "-----{} OPENSSH PRIVATE KEY-----"
KEY_LINES = [PEM.format("BEGIN"), noise(70), noise(69), "AbC=", PEM.format("END")]
SECRETS = [
    ("{}", "ghp_" + noise(36)),
    ("{}", "github_pat_" + noise(82)),
    ("{}", "sk-ant-api03-" + noise(95)),
    ("{}", "sk-proj-" + noise(48)),
    ("{}", "sk_live_" + noise(99)),
    ("{}", "hf_" + noise(34)),
    ("{}", "AKIA" + noise(16, string.ascii_uppercase)),
    ("{}", f"xoxb-1234-5678-{noise(24)}"),
    ("{}", f"eyJ{noise(20)}.eyJ{noise(40)}.{noise(43)}"),
    ("{}", "\n".join(KEY_LINES)),
    ('"{}"', "\\n".join(KEY_LINES)),
    ("密钥{}是新的", "ghp_" + noise(36)),
    ("aws_secret_access_key = {}", noise(40)),
    ("postgres://shop:{}@db/shop", "p@ss!w0rd"),
    ("redis://:{}@cache", "opensesame"),
    ('-H "Authorization: Bearer {}"', noise(40)),
    ("DB_PASSWORD={}", noise(14)),
    ("SECRET_KEY={}", noise(32, string.ascii_letters)),
    ('{{"api_key": "{}"}}', "opensesame"),
    ("**Password:** `{}`", "hunter2!"),
    ("the password is {}", "tr0ub4dor&3"),
    ("curl -s -u sam:{} https://example.com", "opensesame"),
    ("mysql -u root -p{} shop", "opensesame"),
    ("sshpass -p '{}' ssh db", "open sesame"),
    ("redis-cli -h cache -a {} ping", "opensesame"),
    ("vault login --token {}", noise(20) + "7"),
    ('deploy --db-password "{}"', "opensesame"),
    ("ALTER USER shop PASSWORD '{}'", "opensesame"),
    ("password={}", "Gl4cier-Bay"),
    ("DB_PASSWORD={}", "Blue.Sky42"),
    ("DB_PASSWORD={}", "YourMom2024!"),
    ("password: {}", "Pässwort123!"),
    ('password: "{}"', "Xk29'dkq1z"),
    ("the wifi password at the cabin, {},", "Moose!Lake42"),
    ("{} as the root password", "L4bR00t#x"),
    ("пароль: {}", "moskva2022"),
    ("SECRET_KEY_BASE={}", noise(64, "0123456789abcdef")),
]


@pytest.mark.parametrize(("setting", "secret"), SECRETS, ids=range(len(SECRETS)))
def test_a_credential_goes_and_the_words_around_it_stay(setting, secret):
    text = f"Use {setting} for staging."
    (found,) = find_secrets(text.format(secret))
    assert secret not in repr(found)
    assert redact(text.format(secret)) == text.format("[redacted]")


@pytest.mark.parametrize("form", forms())
def test_an_everyday_form_loses_its_credential_and_nothing_else(form):
    line, secret = filled(form, random.Random(1))
    assert (
        redact(f"Before.\n{line}\nAfter.")
        == f"Before.\n{line.replace(secret, '[redacted]')}\nAfter."
    )


@pytest.mark.parametrize(
    "text",
    [
        "The password is stored in the vault, and the token: refreshed hourly.",
        "Commit " + noise(40, "0123456789abcdef"),
        "Run 123e4567-e89b-12d3-a456-426614174000 failed.",
        'api_key = os.environ["API_KEY"]; token = get_token(2); password: ${DB_PASSWORD}',
        "max_token = 100000, secret: /run/secrets/db1, api_key=OPENAI_API_KEY",
        "postgres://shop:<password>@db and http://localhost:8080/@me",
        "Bearer authentication, task-2024-11-05-cleanup-of-the-queue, sk-learn-compatible-models",
        "hf_hub_download_with_retries fails",
        f"The file starts with {PEM.format('BEGIN')} and is long.",
        "Pass --token before the name, mysql -p shop, mkdir -p build, or curl -u sam:$PASS.",
        "fetch(url, {credentials: 'include'}); eos_token = 'endoftext'; SSH_AUTH=publickey",
        'render-pass: "shadow". The password is "wrong", says OAuth2Client in Base64Encoder.',
        '"jsonwebtoken": "^9.0.2",',
        "Wrap it in `<private>` tags.",
        "The token is RS256-signed, the secret is base64-encoded, and the password is SHA256.",
        "api_key=settings.KEY, token=self.oauth2_token, connect(password=password, user=user)",
        "const password = process.env.DB_PASSWORD?.trim(); SecretKey::from_slice(key2)",
        "password: required\nPassword: unchanged\npassword: string",
        '{"password": "Password is required", "token": "access_token"}',
        "Use --user and --password together. CACHE_KEY=a81b7c62d93e4f50a1b2 PWD=/srv/app",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("a <private>b\nc</private> d <PRIVATE>e</Private> f", "a [redacted] d [redacted] f"),
        ("a <private>b <private>c</private> d</private> e", "a [redacted] e"),
        ("a </private> b <private>never closed", "a </private> b [redacted]"),
    ],
)
def test_private_text_goes(text, rest):
    assert redact(text) == rest
    assert {found.kind for found in find_secrets(text)} == {PRIVATE}


@given(st.lists(st.sampled_from(SECRETS) | st.tuples(st.just("{}"), st.text("ab é\n<>:"))))
def test_no_credential_outlives_its_neighbours_and_a_second_pass_changes_nothing(pieces):
    clean = redact(" ".join(setting.format(value) for setting, value in pieces))
    assert not [secret for _, secret in SECRETS if secret in clean]
    assert redact(clean) == clean


@pytest.mark.parametrize(
    "piece", ["eyJ", "-", "://a:", "sk-", "token=", "<private ", "aws key ", "curl ", "password: '"]
)
def test_a_long_run_of_near_misses_is_got_through(piece):
    assert redact(f"{piece * 30_000}\n\nThe end.").endswith("The end.")


def test_remember_warns_and_saves_the_rest(project):
    token = SECRETS[0][1]
    result = project.run("remember", f"{token} opens the deploy repository.")
    assert "secret (GitHub Token)" in result.stderr
    file = project.fragments / "redacted-opens-the-deploy-repository.md"
    assert file.read_text().endswith("\n[redacted] opens the deploy repository.\n")


def test_a_person_can_keep_what_was_taken_for_a_secret(project):
    text = "The sample app's password is hunter2. <private>Mine is not.</private>"
    assert "--not-secret" in project.run("remember", text).stderr
    result = project.run("remember", text, "--not-secret", "--bucket", "kept")
    (file,) = project.fragments.glob("kept/*")
    assert file.read_text().endswith("password is hunter2. [redacted]\n")
    assert "--not-secret" not in result.stderr


def test_the_log_holds_no_secret(project):
    token = SECRETS[0][1]
    project.chat().pipe(f'"{token} '.encode() + b'\xff"')  # the error quotes what it cannot read
    log = project.user.home.log.read_text()
    assert ("[redacted]" in log, token in log) == (True, False)


def test_the_rules_are_not_loaded_at_start_up():
    parts = ("__main__", "server", "jobs.sessions_tier")
    modules = ", ".join(f"brain_inject.daemon.{part}" for part in parts)
    check = f"import sys, {modules}; sys.exit('detect_secrets' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)

"""The real Gemini CLI."""

import json

from tests.rigs import npm
from tests.rigs.program import Program
from tests.rigs.user import write_files

VERSION = "0.72.0"

_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "model": {"name": "gemini-2.5-flash", "skipNextSpeakerCheck": True},
    "tools": {"useRipgrep": False},
}


class GeminiCli(Program):
    def __init__(self, api, user):
        super().__init__(
            [npm.install("@google/gemini-cli", VERSION) / ".bin" / "gemini"],
            api,
            user,
            GEMINI_API_KEY="dummy-key",
            GOOGLE_GEMINI_BASE_URL=api.url,
            GEMINI_CLI_NO_RELAUNCH="true",
        )
        trusted = {str(self.home): "TRUST_FOLDER"}
        files = {"settings.json": _SETTINGS, "trustedFolders.json": trusted}
        write_files(self.home / ".gemini", {name: json.dumps(v) for name, v in files.items()})

    def ask(self, prompt, *options, cwd, replies=()):
        """Take one turn. Pass `--resume latest` to go on with the conversation."""
        return self.turn(lambda: self.run(*options, "-p", prompt, cwd=cwd), replies)

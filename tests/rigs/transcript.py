"""A transcript in Claude Code's format, written record by record."""

import json
import uuid


class Transcript:
    """Each record hangs off `tip`. Setting that to an earlier record's id is a rewind."""

    def __init__(self, file, **fields):
        self.file = file
        self.fields = {"isSidechain": False} | fields
        self.tip = None

    def add(self, kind, **fields):
        record = {"parentUuid": self.tip, "type": kind, **self.fields, **fields}
        self.tip = record["uuid"] = str(uuid.uuid4())
        self.append(json.dumps(record) + "\n")

    def append(self, text):
        with self.file.open("a") as stream:
            stream.write(text)

    def prompt(self, content, **fields):
        self.add("user", message={"role": "user", "content": content}, **fields)

    def reply(self, text, **fields):
        self.block({"type": "text", "text": text}, **fields)

    def block(self, block, **fields):
        self.add("assistant", message={"role": "assistant", "content": [block]}, **fields)

    def exchange(self, prompt, reply):
        self.prompt(prompt)
        self.reply(reply)

    def tool(self, name, arguments, result="ok", *, failed=False, **fields):
        self.block({"type": "tool_use", "id": "call", "name": name, "input": arguments})
        answer = {"type": "tool_result", "tool_use_id": "call", "content": result}
        self.prompt([answer | ({"is_error": True} if failed else {})], **fields)

    def run(self, command, error="", output="ok"):
        """Run a shell command, which fails if there is an error."""
        result = f"Exit code 1\n{error}" if error else output
        self.tool("Bash", {"command": command}, result, failed=bool(error))

    def refuse(self, command, reason):
        """Have the person refuse a command at the terminal, and say why."""
        text = (
            "The user doesn't want to proceed with this tool use. The tool use was rejected."
            f" To tell you how to proceed, the user said:\n{reason}"
        )
        self.tool("Bash", {"command": command}, text, failed=True)

    def context(self, text):
        self.add("attachment", attachment={"type": "hook_additional_context", "content": [text]})

    def pad(self, size):
        self.add("attachment", attachment={"type": "prompt_snapshot", "text": "x" * size})

    def compact(self):
        self.add("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=self.tip)
        self.prompt("A summary of the conversation.", isCompactSummary=True)

"""Which notes a shell line puts into the context."""

import pytest

from brain_inject.harnesses.transcripts.tool_calls import keys_of_tool_call

NOTE = ".brain/fragments/ops/x.md"


@pytest.mark.parametrize(
    "line",
    [
        f"cat {NOTE}",
        f"cd /shop && cat -n '/shop/{NOTE}' README.md 2>/dev/null; ls",
        f"cat {NOTE} 2>&1 | head -50",
        f"sed -n '1,200p' {NOTE}",
        f"cat > {NOTE} <<'END'\nUse pnpm; never\ncat .brain/fragments/y.md\nEND",
        f"echo 'Use pnpm; never npm.' > \"{NOTE}\"",
        "uv run brain-inject show ops/x.md",
    ],
)
def test_printing_or_writing_a_note_shows_it(line):
    assert keys_of_tool_call("Bash", {"command": line}) == {"file:ops/x.md": 0}


@pytest.mark.parametrize(
    "line",
    [
        f"git add {NOTE}",
        f"cat README.md && git commit -m 'cat {NOTE}' {NOTE}",
        f"ls -l {NOTE}; wc -l {NOTE}; chmod 600 {NOTE}; cp {NOTE} /tmp",
        f"grep -l pnpm {NOTE}",
        f"sed -i s/a/b/ {NOTE}",
        f"cat {NOTE} | wc -l",
        f"head -1 {NOTE}; cat {NOTE} | tail -n 2",
        f"cat {NOTE} > copy.md",
        f"cat draft.md > {NOTE}",
        f"text=$(cat {NOTE})",
        f"echo {NOTE}",
        f"echo 'One more line.' >> {NOTE}",
        "grep 'brain-inject show ops/x.md' README.md",
    ],
)
def test_naming_a_note_does_not(line):
    assert keys_of_tool_call("Bash", {"command": line}) == {}


def test_nor_does_a_tool_that_neither_reads_nor_writes():
    assert keys_of_tool_call("mcp__git__add", {"file_path": f"/shop/{NOTE}"}) == {}

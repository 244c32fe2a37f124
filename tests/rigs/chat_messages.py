"""One tool call and its result, as the messages of each chat API."""

import json


def completions(tool, arguments, result="ok"):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    call = {"id": "1", "type": "function", "function": function}
    return [
        {"role": "assistant", "content": "On it.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": result},
    ]


def responses(tool, arguments, result="ok"):
    call = {"id": "fc_1", "call_id": "1", "name": tool, "arguments": json.dumps(arguments)}
    return [
        {"type": "reasoning", "summary": []},
        {"type": "function_call", **call},
        {"type": "function_call_output", "call_id": "1", "output": result},
    ]


def anthropic(tool, arguments, result="ok"):
    call = {"type": "tool_use", "id": "1", "name": tool, "input": arguments}
    answer = {"type": "tool_result", "tool_use_id": "1", "content": [{"text": result}]}
    return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [answer]}]

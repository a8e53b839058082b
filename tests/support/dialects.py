"""One scripted step, as each provider's API would send it, and what their requests have in common."""

import json


def user_text(body):
    """What the user said, oldest first. Tool results do not count."""
    messages = body.get("messages") or body.get("input") or body.get("contents") or []
    contents = [each.get("content") or each.get("parts") or "" for each in messages if each.get("role") == "user"]
    return "\n".join(c if isinstance(c, str) else "\n".join(part.get("text", "") for part in c) for c in contents)


def tool_names(body):
    """A Responses request may also declare them among its input."""
    return [
        declared.get("name") or declared.get("type", "?")
        for holder in (body, *body.get("input", ()))
        for tool in holder.get("tools") or []
        for declared in tool.get("functionDeclarations") or tool.get("tools") or [tool.get("function", tool)]
    ]


def anthropic_message(step, model, uid):
    content = [{"type": "text", "text": step.text}] if step.text else []
    content += [{"type": "tool_use", "id": f"toolu_{uid}_{i}", **t} for i, t in enumerate(step.tools)]
    usage = {
        "input_tokens": step.tokens("input"),
        "output_tokens": step.tokens("output"),
        "cache_read_input_tokens": step.tokens("cache_read"),
        "cache_creation_input_tokens": step.tokens("cache_write"),
    }
    head = {"id": f"msg_{uid}", "type": "message", "role": "assistant", "model": model}
    stop = {"stop_reason": "tool_use" if step.tools else "end_turn", "stop_sequence": None}
    return {**head, "content": content, **stop, "usage": usage}


def anthropic_events(step, model, uid):
    message = anthropic_message(step, model, uid)
    usage = message["usage"]
    opening = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def _prompt_tokens(step):
    """OpenAI and Google count what is cached as input too."""
    return sum(map(step.tokens, ("input", "cache_read", "cache_write")))


def _openai_usage(step, asked, given):
    details = {"cached_tokens": step.tokens("cache_read"), "cache_write_tokens": step.tokens("cache_write")}
    return {
        f"{asked}_tokens": _prompt_tokens(step),
        f"{asked}_tokens_details": details,
        f"{given}_tokens": step.tokens("output"),
        "total_tokens": _prompt_tokens(step) + step.tokens("output"),
    }


def responses_events(step, model, uid):
    content = [{"type": "output_text", "text": step.text, "annotations": []}]
    items = [{"type": "message", "id": f"msg_{uid}", "role": "assistant", "content": content}] if step.text else []
    for i, tool in enumerate(step.tools):
        call = {"id": f"fc_{uid}_{i}", "call_id": f"call_{uid}_{i}", "name": tool["name"]}
        if isinstance(tool["input"], str):
            items.append(call | {"type": "custom_tool_call", "input": tool["input"]})
        else:
            items.append(call | {"type": "function_call", "arguments": json.dumps(tool["input"])})
    response = {"id": f"resp_{uid}", "object": "response", "model": model, "created_at": 0, "error": None}
    yield {"type": "response.created", "response": response | {"status": "in_progress", "usage": None}}
    for index, item in enumerate(items):
        where = {"output_index": index, "item_id": item["id"]}
        if item["type"] == "message":
            yield {"type": "response.output_item.added", "item": item | {"content": []}, **where}
            yield {"type": "response.output_text.delta", "delta": step.text, **where}
        else:
            yield {"type": "response.output_item.added", "item": item, **where}
        yield {"type": "response.output_item.done", "item": item | {"status": "completed"}, **where}
    done = {"status": "completed", "output": items, "usage": _openai_usage(step, "input", "output")}
    yield {"type": "response.completed", "response": response | done}


def chat_events(step, model, uid):
    chunk = {"id": f"chatcmpl-{uid}", "object": "chat.completion.chunk", "model": model}
    delta = {"role": "assistant", "content": step.text}
    for i, tool in enumerate(step.tools):
        function = {"name": tool["name"], "arguments": json.dumps(tool["input"])}
        call = {"index": i, "id": f"call_{uid}_{i}", "type": "function", "function": function}
        delta.setdefault("tool_calls", []).append(call)
    yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if step.tools else "stop"}]}
    yield chunk | {"choices": [], "usage": _openai_usage(step, "prompt", "completion")}
    yield "[DONE]"


def gemini_message(step, model, uid):
    parts = [{"text": step.text}] if step.text else []
    parts += [{"functionCall": {"name": tool["name"], "args": tool["input"]}} for tool in step.tools]
    thoughts = step.tokens("output") // 2
    usage = {
        "promptTokenCount": _prompt_tokens(step),
        "cachedContentTokenCount": step.tokens("cache_read"),
        "candidatesTokenCount": step.tokens("output") - thoughts,
        "thoughtsTokenCount": thoughts,
        "totalTokenCount": _prompt_tokens(step) + step.tokens("output"),
    }
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    return {"responseId": uid, "modelVersion": model, "candidates": [candidate], "usageMetadata": usage}


def answer(step, path, body, model, uid):
    """One document, or a list of events."""
    if path.endswith("/responses"):
        return list(responses_events(step, model, uid))
    if path.endswith("/chat/completions"):
        return list(chat_events(step, model, uid))
    if path.endswith("/v1/messages"):
        return list(anthropic_events(step, model, uid)) if body.get("stream") else anthropic_message(step, model, uid)
    if path.endswith(":loadCodeAssist"):
        return {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "mock"}
    message = gemini_message(step, model, uid)
    message = {"response": message} if "/v1internal:" in path else message
    return [message] if ":stream" in path else message


def as_event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()

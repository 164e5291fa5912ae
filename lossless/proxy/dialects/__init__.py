"""The APIs that chat apps speak. Each module translates one into the same messages and replies."""

from lossless.proxy.dialects import anthropic_messages, chat_completions, ollama, responses

BY_ROUTE = {
    "chat/completions": chat_completions.DIALECT,
    "responses": responses.DIALECT,
    "messages": anthropic_messages.DIALECT,
    "api/chat": ollama.DIALECT,
}
# Their one text has no turns that could be told apart.
TEXT_COMPLETIONS = ("completions", "api/generate")

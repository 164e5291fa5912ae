export default function (pi) {
  let opening = ""; // waits for the next prompt

  const tell = (name, { sessionManager, cwd }, fields) =>
    hook(name, sessionManager.getSessionFile(), { session_id: sessionManager.getSessionId(), cwd, ...fields });

  pi.on("session_start", (event, context) => {
    const continues = context.sessionManager.getEntries().some((entry) => entry.type === "message");
    opening = tell("SessionStart", context, { source: continues ? "resume" : "startup" });
  });
  pi.on("session_compact", (event, context) => {
    opening = tell("SessionStart", context, { source: "compact" });
  });
  pi.on("before_agent_start", ({ prompt }, context) => {
    const content = [opening, tell("UserPromptSubmit", context, { prompt })].filter(Boolean).join("\n");
    opening = "";
    if (content) return { message: { customType: "lossless", content, display: false } };
  });
  pi.on("tool_result", ({ toolName, isError, content, structuredContent, parentToolCallId }, context) => {
    // A script's own calls do not reach the model.
    if (!isError || parentToolCallId || !["bash", "powershell"].includes(toolName)) return;
    const error = content.map((block) => block.text ?? "").join("\n");
    const text = tell("PostToolUseFailure", context, { error });
    if (text) return { content: [...content, { type: "text", text }], structuredContent };
  });
  pi.on("agent_end", (event, context) => void tell("Stop", context));
  pi.on("session_shutdown", (event, context) => void tell("SessionEnd", context));
}

export const Lossless = async ({ directory }) => {
  const { homedir } = await import("node:os");
  const database = `${process.env.XDG_DATA_HOME || `${homedir()}/.local/share`}/opencode/opencode.db`;
  const subagents = new Set();
  const starts = new Map(); // for each session, how it started, until the model has been told

  const tell = (name, session, fields) =>
    subagents.has(session) ? "" : hook(name, database, { session_id: session, cwd: directory, ...fields });

  return {
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info.parentID) subagents.add(properties.info.id);
      if (type === "session.created") starts.set(properties.info.id, "startup");
      if (type === "session.compacted") starts.set(properties.sessionID, "compact");
      if (type === "session.idle") tell("Stop", properties.sessionID);
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      if (!typed.length) return;
      const source = starts.has(sessionID) ? starts.get(sessionID) : "resume";
      starts.set(sessionID, null);
      const opening = source && tell("SessionStart", sessionID, { source });
      const prompt = typed.map((part) => part.text).join("\n");
      const text = [opening, tell("UserPromptSubmit", sessionID, { prompt })].filter(Boolean).join("\n");
      // Parts are ordered by their ids, so this one follows the last.
      const id = `${parts.at(-1).id}L`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    "tool.execute.after": async ({ sessionID }, result) => {
      const text = result.metadata?.exit && tell("PostToolUseFailure", sessionID, { error: result.output });
      if (text) result.output += `\n${text}`;
    },
  };
};

// opencode 1 calls `server`, and opencode 2 `setup`.
import { spawn } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

// Each channel has a database of its own, and the one in use was written last.
function database() {
  const folder = join(process.env.XDG_DATA_HOME || join(homedir(), ".local/share"), "opencode");
  if (process.env.OPENCODE_DB) return resolve(folder, process.env.OPENCODE_DB);
  const names = existsSync(folder) ? readdirSync(folder) : [];
  const files = names.filter((name) => /^opencode.*\.db(-wal)?$/.test(name)).map((name) => join(folder, name));
  const written = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return files.sort((a, b) => written(b) - written(a))[0]?.replace(/-wal$/, "");
}

// As `hook`, but without blocking, since one server of opencode 2's runs every session.
function hookAside(name, transcript, fields) {
  return new Promise((done) => {
    const child = spawn(program, words, { timeout: 30000, windowsHide: true, stdio: ["pipe", "pipe", "ignore"] });
    const output = [];
    child.stdout.on("data", (piece) => output.push(piece));
    child.on("error", () => done("")).on("close", () => done(contextIn(Buffer.concat(output))));
    child.stdin.on("error", () => {}).end(eventFor(name, transcript, fields));
  });
}

function conversations(directory, run) {
  const subagents = new Set();
  const starts = new Map(); // for each session, how it started, until the model has been told
  const tell = (name, session, fields) =>
    subagents.has(session) ? "" : run(name, database(), { session_id: session, cwd: directory, ...fields });
  return {
    tell,
    created(session, parent) {
      if (parent) subagents.add(session);
      if (!starts.has(session)) starts.set(session, "startup");
    },
    compacted: (session) => starts.set(session, "compact"),
    async prompted(session, prompt) {
      const source = starts.has(session) ? starts.get(session) : "resume";
      starts.set(session, null);
      const opening = source && (await tell("SessionStart", session, { source }));
      return [opening, await tell("UserPromptSubmit", session, { prompt })].filter(Boolean).join("\n");
    },
  };
}

async function server({ directory }) {
  const talks = conversations(directory, hook);
  return {
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created") talks.created(properties.info.id, properties.info.parentID);
      if (type === "session.compacted") talks.compacted(properties.sessionID);
      if (type === "session.idle") talks.tell("Stop", properties.sessionID);
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored);
      const text = typed.length && (await talks.prompted(sessionID, typed.map((part) => part.text).join("\n")));
      // Parts are ordered by their ids, so this one follows the last.
      if (text) parts.push({ id: `${parts.at(-1).id}L`, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    "tool.execute.after": async ({ sessionID }, result) => {
      const text = result.metadata?.exit && talks.tell("PostToolUseFailure", sessionID, { error: result.output });
      if (text) result.output += `\n${text}`;
    },
  };
}

async function setup(context) {
  const talks = conversations(context.location.directory, hookAside);
  const ours = new Set(); // the server's events are those of every folder
  const stop = new AbortController();

  await context.session.hook("prompt", async ({ sessionID, prompt }) => {
    if (!ours.has(sessionID)) {
      ours.add(sessionID);
      const { parentID, tokens } = await context.session.get({ sessionID });
      if (parentID || !tokens?.output) talks.created(sessionID, parentID);
    }
    const text = await talks.prompted(sessionID, prompt.text);
    if (text) await context.session.synthetic({ sessionID, text, resume: false });
  });
  await context.tool.hook("execute.after", async ({ sessionID, result }) => {
    if (!(result?.metadata?.exit && Array.isArray(result.content))) return;
    const error = result.content.map((block) => block.text ?? "").join("\n");
    const text = await talks.tell("PostToolUseFailure", sessionID, { error });
    if (text) result.content.push({ type: "text", text });
  });
  (async () => {
    for await (const { type, data } of context.event.subscribe({ signal: stop.signal })) {
      if (!ours.has(data?.sessionID)) continue;
      if (type === "session.compaction.ended") talks.compacted(data.sessionID);
      if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) await talks.tell("Stop", data.sessionID);
    }
  })().catch(() => {});
  return () => stop.abort();
}

export default { id: "lossless", server, setup };

// Written by `lossless setup`, whose --remove takes it out again.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";

const [program, ...words] = HOOK_COMMAND;

function eventFor(name, transcript, fields) {
  const path = transcript && existsSync(transcript) ? transcript : null;
  return JSON.stringify({ hook_event_name: name, transcript_path: path, ...fields });
}

function contextIn(output) {
  try {
    return JSON.parse(output).hookSpecificOutput.additionalContext;
  } catch {
    return "";
  }
}

// Run Lossless's hook, and return what it has for the model. A failure gives nothing.
// It blocks, because an assistant that is run for one prompt ends without waiting.
function hook(name, transcript, fields) {
  const input = eventFor(name, transcript, fields);
  return contextIn(spawnSync(program, words, { input, encoding: "utf8", timeout: 30000, windowsHide: true }).stdout);
}

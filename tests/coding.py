"""A Claude Code session that a test writes step by step."""

from helpers import claude_line, result, use, write


class Session:
    """A Claude Code session that starts at an hour of a day in July."""

    def __init__(self, memory, name="s", cwd="/p", day=1, hour=10):
        self.memory, self.lines = memory, []
        self.name, self.cwd, self.start = name, str(cwd), f"2026-07-{day:02}T{hour:02}"

    def _add(self, line):
        fields = {"sessionId": self.name, "cwd": self.cwd, "uuid": f"{self.name}{line['uuid']}"}
        self.lines.append(line | fields | {"timestamp": self.start + line["timestamp"][13:]})
        return self

    def say(self, text, role="user"):
        return self._add(claude_line(len(self.lines), text, role=role))

    def call(self, tool, output="ok", is_error=False, **arguments):
        number = len(self.lines)
        self._add(use(number, tool, **arguments))
        return self._add(result(number + 1, number, output, is_error=is_error))

    def write(self, path, content):
        return self.call(
            "Write", f"File created successfully at: {path}", file_path=path, content=content
        )

    def edit(self, path, old, new, **more):
        return self.call("Edit", file_path=path, old_string=old, new_string=new, **more)

    def stating(self, **stated):
        self.lines[-1]["toolUseResult"] = stated
        return self

    def run(self, command, output="ok", fails=False):
        return self.call(
            "Bash", f"Exit code 1\n{output}" if fails else output, fails, command=command
        )

    def save(self):
        self.memory.import_paths(write(f"{self.name}.jsonl", self.lines))

"""Runs a real assistant with a home of its own, a made-up key, and no network but loopback."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

PORT = 8911  # in a network namespace of its own, so it is always free
ADDRESS = f"http://127.0.0.1:{PORT}"
CODEX_SETTINGS = f"""model_provider = "mock"
check_for_update_on_startup = false

[model_providers.mock]
name = "mock"
base_url = "{ADDRESS}/v1"
env_key = "MOCK_KEY"
"""
GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
    "privacy": {"usageStatisticsEnabled": False},
    "model": {"name": "gemini-2.5-pro"},
}
OPENCODE_SETTINGS = {
    "model": "mock/mock",
    "permission": "allow",
    "provider": {
        "mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{ADDRESS}/v1", "apiKey": "made-up"},
            "models": {"mock": {}},
        }
    },
}
PI_MODEL = {"baseUrl": f"{ADDRESS}/v1", "api": "openai-completions", "apiKey": "made-up"}
SETTINGS = {
    ".claude/settings.json": {},
    ".codex/config.toml": CODEX_SETTINGS,
    ".gemini/settings.json": GEMINI_SETTINGS,
    ".config/opencode/opencode.json": OPENCODE_SETTINGS,
    ".qwen/settings.json": {
        "security": {"auth": {"selectedType": "openai"}},
        "privacy": {"usageStatisticsEnabled": False},
    },
    ".pi/agent/models.json": {"providers": {"mock": PI_MODEL | {"models": [{"id": "mock"}]}}},
    ".pi/agent/settings.json": {"defaultProvider": "mock", "defaultModel": "mock"},
}


class Sandbox:
    def __init__(self, folder, installed_in=""):
        self._installed = Path(os.environ["LOSSLESS_ASSISTANTS"], installed_in)
        self.home, self.project = folder / "person", folder / "kiln"
        self.memory = folder / "memory"
        self._log = folder / "requests.jsonl"
        self.project.mkdir(parents=True)
        for name, settings in SETTINGS.items():
            (path := self.home / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(settings if isinstance(settings, str) else json.dumps(settings))

    def run(self, *command, timeout=180):
        """Returns the requests that reached the model, each as JSON text."""
        self._log.write_text("")
        # With its own process ids, so that a watcher which a hook started ends with the command.
        namespaces = ["--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
        isolated = [UNSHARE, *namespaces, sys.executable, __file__, self._log]
        done = subprocess.run(
            [*isolated, *command],
            cwd=self.project,
            env=self._environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return self._log.read_text().splitlines()

    def _environment(self):
        folders = [
            self._installed / "node_modules/.bin",
            Path(sys.executable).parent,
        ]
        keys = ("ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY", "MOCK_KEY")
        return dict.fromkeys(keys, "made-up") | {
            "PATH": os.pathsep.join(map(str, [*folders, *SYSTEM_PATH])),
            "HOME": str(self.home),
            "XDG_RUNTIME_DIR": str(self.home),
            "LANG": "C.UTF-8",
            "LOSSLESS_HOME": str(self.memory),
            "ANTHROPIC_BASE_URL": ADDRESS,
            "GOOGLE_GEMINI_BASE_URL": ADDRESS,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "OPENAI_BASE_URL": f"{ADDRESS}/v1",
            "OPENAI_MODEL": "mock",
            "COPILOT_PROVIDER_BASE_URL": f"{ADDRESS}/v1",
            "COPILOT_MODEL": "mock",
            "COPILOT_OFFLINE": "true",
            "npm_config_fetch_retries": "0",  # opencode tries to install its plugins' library
            "PI_OFFLINE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
        }


# Read on import, before the tests empty the PATH.
SYSTEM_PATH = [Path(shutil.which("node") or "").parent, "/usr/bin", "/bin", "/usr/sbin", "/sbin"]
UNSHARE = shutil.which("unshare")

if __name__ == "__main__":
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    mock = [sys.executable, Path(__file__).with_name("mock_model.py"), str(PORT), sys.argv[1]]
    with subprocess.Popen(mock, stdout=subprocess.PIPE) as model:
        model.stdout.readline()
        try:
            sys.exit(subprocess.run(sys.argv[2:]).returncode)
        finally:
            model.terminate()

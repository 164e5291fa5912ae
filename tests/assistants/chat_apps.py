"""A person's visit to a real chat app: python chat_apps.py APP TOOLS CHROMIUM"""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from playwright.sync_api import sync_playwright

import lossless

sys.path.insert(0, str(Path(__file__).parents[1]))
from chat_model import ChatModel, Proxy
from helpers import files_containing, said, standing, write

FACT = "My sister Ottoline keeps bees in Tasmania."
REMARK = "Off to see Ottoline and her bees again."
SAID = ["I planted tomatoes.", "Hanna comes on the ferry.", "The rent goes up to 910."]
PIN = "pin: I am allergic to celery"
QUESTION = "May I keep a bicycle there?"
ORDER = "Stay in character, and answer in two sentences."
CREATE_A_GROUP = """async () => {
    const app = SillyTavern.getContext();
    const members = app.characters.filter(x => ["ミラ", "Jun"].includes(x.name)).map(x => x.avatar);
    const group = {name: "Friends", members, activation_strategy: 1, chat_id: "a", chats: ["a"]};
    const request = {method: "POST", headers: app.getRequestHeaders(), body: JSON.stringify(group)};
    await fetch("/api/groups/create", request);
    await app.getCharacters();
}"""
APP = "http://127.0.0.1:8912"


@contextmanager
def opened(command, **options):
    with subprocess.Popen(command, **options) as server, sync_playwright() as playwright:
        try:
            while not is_up():
                assert server.poll() is None
                time.sleep(1)
            page = playwright.chromium.launch(executable_path=sys.argv[3]).new_page()
            page.set_default_timeout(90_000)
            page.goto(APP)
            yield page
        finally:
            server.kill()


def is_up():
    with suppress(httpx.HTTPError):
        return httpx.get(APP, trust_env=False).is_success


def assert_saved_as_shown(page, memory, project):
    shown = page.evaluate("SillyTavern.getContext().chat.map(each => each.mes)")
    saved = [x.text for x in memory.lines(project=project, type="text") if not x.withdrawn]
    assert saved == shown, (saved, shown, [x.text for x in memory.lines(project=project)])


def sillytavern(tools, model, proxy, memory):
    folder, data = tools / "node_modules/sillytavern", Path("tavern").absolute()
    settings = json.loads((folder / "default/content/settings.json").read_text())
    settings |= {"firstRun": False, "main_api": "openai"}
    settings["power_user"]["auto_connect"] = True
    settings["oai_settings"] |= {"chat_completion_source": "custom", "custom_model": "mock"}
    settings["oai_settings"] |= {"custom_url": proxy.url_of("ミラ"), "stream_openai": True}
    (data / "default-user").mkdir(parents=True)
    (data / "default-user/settings.json").write_text(json.dumps(settings))
    command = ["node", folder / "server.js", "--port", "8912", "--dataRoot", data]
    command += ["--configPath", data / "config.yaml", "--browserLaunchEnabled", "false"]
    with opened(command, cwd=folder) as page:

        def answered(action):
            asked = len(model.requests)
            action()
            page.locator(".last_mes .mes_text", has_text=f"number {asked + 1}.").wait_for()
            page.locator("#send_but").wait_for()
            time.sleep(1)

        def say(text):
            page.fill("#send_textarea", text)
            answered(lambda: page.click("#send_but"))

        def script(text):
            page.evaluate(
                "text => SillyTavern.getContext().executeSlashCommandsWithOptions(text)", text
            )
            time.sleep(2)

        page.wait_for_function("window.SillyTavern?.getContext().onlineStatus == 'Valid'")
        for name in ("ミラ", "Jun"):
            card = f'name={name} firstMessage="Welcome back."'
            card += ' messageExamples="<START>\n{{user}}: Tea?\n{{char}}: Always."'
            script(f"/char-create {card} description=Kind select=false")
        script("/go ミラ")
        say(FACT)
        answered(lambda: page.click(".last_mes .swipe_right"))
        say("She has nine hives.")
        page.click('.mes[mesid="3"] .mes_edit')
        page.fill("#curEditTextarea", "She has ten hives.")
        page.click('.mes[mesid="3"] .mes_edit_done')
        say("good night")
        replies = [f"This is reply number {n}." for n in range(1, 5)]
        assert standing(memory, withdrawn=True) == [replies[0], "She has nine hives."], said(memory)
        spoken = ["Welcome back.", FACT, "She has ten hives.", "good night", *replies[1:]]
        assert sorted(standing(memory)) == sorted(spoken), said(memory)

        say(PIN)
        say("off the record: I scratched the Fothergills' car.")
        say("Anyway.")

        script("/newchat")
        say(REMARK)
        assert all(f"> {text}" in model.sent()[-1] for text in (FACT, PIN)), model.sent()

        script(f"/api-url api=custom {proxy.url_of('Jun')}")
        script("/go Jun")
        say(REMARK)
        assert FACT not in str(model.sent())

        script(f"/api-url api=custom {proxy.url_of('Strict')}")
        script("/newchat")
        settings = "SillyTavern.getContext().chatCompletionSettings"
        page.evaluate(f"{settings}.custom_prompt_post_processing = 'strict'")
        page.evaluate(
            f"{settings}.prompts.find(x => x.identifier == 'jailbreak').content = '{ORDER}'"
        )
        for text in SAID:
            say(text)
        assert model.sent()[-1].startswith(f"{SAID[-1]}\n\n{ORDER}"), model.sent()
        model.replies = [f"And the rest is number {len(model.requests) + 1}."]
        answered(lambda: script("/continue"))
        assert_saved_as_shown(page, memory, "Strict")
        page.evaluate(f"{settings}.custom_prompt_post_processing = ''")

        script(f"/api-url api=custom {proxy.url_of('Group')}")
        page.evaluate(CREATE_A_GROUP)
        script("/go Friends")
        for text in SAID:
            asked = len(model.requests)
            page.fill("#send_textarea", text)
            page.click("#send_but")
            page.locator(".last_mes .mes_text", has_text=f"number {asked + 2}.").wait_for()
            page.locator("#send_but").wait_for()
            time.sleep(1)
        model.replies = [f"And the rest is number {len(model.requests) + 1}."]
        answered(lambda: script("/continue"))
        assert_saved_as_shown(page, memory, "Group")
        answers = memory.lines(project="Group", type="text", role="assistant")
        assert {line.actor for line in answers} == {"ミラ", "Jun"}

    projects = sorted(each.project for each in memory.sessions())
    assert projects == ["Group", "Jun", "Strict", "ミラ", "ミラ"], projects
    before = said(memory), standing(memory)
    files = [path for name in ("ミラ", "Jun") for path in data.glob(f"default-user/chats/{name}/*")]
    files += data.glob("default-user/group chats/*")
    assert memory.import_paths(files).files == 5
    assert (said(memory), standing(memory)) == before, said(memory)
    assert files_containing(memory.home, "Fothergill") == []


def open_webui(tools, model, proxy, memory):
    settings = {
        "OPENAI_API_BASE_URL": proxy.url,
        "OPENAI_API_KEY": "made-up",
        "WEBUI_AUTH": "false",
    }
    settings |= {"DATA_DIR": os.getcwd(), "OFFLINE_MODE": "true", "ENABLE_OLLAMA_API": "false"}
    settings |= {
        "RAG_EMBEDDING_ENGINE": "openai",
        "BYPASS_EMBEDDING_AND_RETRIEVAL": "true",
        "DEFAULT_MODELS": "mock",
    }
    command = [
        tools / "open-webui/bin/open-webui",
        "serve",
        "--host",
        "127.0.0.1",
        "--port",
        "8912",
    ]
    with opened(command, env=os.environ | settings) as page:

        def say(text):
            page.locator("#chat-input").fill(text)
            page.keyboard.press("Enter")
            while text not in standing(memory)[-2:-1]:
                time.sleep(0.5)
            time.sleep(5)  # for its titles, tags and follow-ups

        page.get_by_role("button", name="Okay, Let's Go!").click()
        say(FACT)
        say("She has ten hives.")
        page.goto(APP)
        say(REMARK)
        reminded = [
            each["messages"][-1]["content"] for each in model.requests if "messages" in each
        ]
        assert any(x.startswith(REMARK) and f"> {FACT}" in x for x in reminded), reminded
        assert any(x.startswith("### Task:") for x in reminded)
        assert (said(memory)[::2], memory.sessions().total) == (
            [FACT, "She has ten hives.", REMARK],
            2,
        )
        page.locator("input[type=file]").first.set_input_files(
            write("lease.txt", "No bicycles.").absolute()
        )
        time.sleep(10)
        say(QUESTION)
        sent = [x["messages"][-1]["content"] for x in model.requests if "messages" in x]
        assert any("No bicycles." in x and QUESTION in x for x in sent), sent
        say("Thank you.")
        assert (said(memory)[6::2], memory.sessions().total) == ([QUESTION, "Thank you."], 2)
        fetching = (
            "fetch('/api/v1/chats/all', {headers: {authorization: `Bearer ${localStorage.token}`}})"
        )
        Path("export.json").write_text(page.evaluate(f"{fetching}.then(answer => answer.text())"))
    before = said(memory)
    assert not memory.import_paths("export.json").problems
    assert (said(memory), standing(memory)) == (before, before), said(memory)


if __name__ == "__main__":
    with ChatModel() as model:
        proxy = Proxy(model.url)
        try:
            globals()[sys.argv[1]](Path(sys.argv[2]), model, proxy, lossless.Memory())
        finally:
            proxy.stop()

// Sends a marker's form without leaving the page, so that edits in the other forms are kept.
"use strict";

let isSending = false;

function isEdited(field) {
  if (field.matches("select")) return !field.selectedOptions[0].defaultSelected;
  return field.value !== field.defaultValue.replace(/[\r\n]/g, "");
}

function show(page, sent, wasSaved) {
  for (const field of document.querySelectorAll("form.marker :is(select, [name=text])")) {
    const twin = page.querySelector(`#${field.form.getAttribute("id")} [name=${field.name}]`);
    if (twin && isEdited(field) && !(wasSaved && field.form === sent)) twin.value = field.value;
  }
  document.querySelector("main").replaceWith(page.querySelector("main"));
  document.querySelector(`#${sent.getAttribute("id")} [name=text]`)?.focus();
}

function complain(text) {
  const alert = document.querySelector("#problem");
  alert.textContent = `That was not saved. ${text}`;
  alert.hidden = false;
  alert.scrollIntoView({ block: "nearest" });
}

// By a double click's second half, another marker's button has moved under the pointer.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const question = event.submitter?.dataset.confirm;
  if (isSending || (question && !confirm(question))) return;
  isSending = true;
  try {
    const body = new URLSearchParams(new FormData(form, event.submitter));
    const response = await fetch(form.getAttribute("action"), { method: "POST", body });
    const text = await response.text();
    const page = new DOMParser().parseFromString(text, "text/html");
    if (page.querySelector("#problem")) show(page, form, response.ok);
    else complain((page.querySelector("[role=alert]") ?? page.body).textContent);
  } catch {
    complain("Lossless is not running. Start `lossless serve`, and open the address that it prints.");
  } finally {
    isSending = false;
  }
});

// Keeps what is typed into any form until the server has accepted it: through a reload, a refusal and a new sign-in.
// Drafts are in the tab's session storage, so they go when it closes, or on signing out.

const { person, posted, refused } = document.getElementById("forms").dataset;
const TEXT = "textarea, input:not([type]), input[type=text], input[type=number], input[type=url]";
// Other hidden fields say what a form is about. These differ between two showings of the same form.
const PASSING = ["csrf", "once", "back", "seen", "page", "reviewed", "replaces"];

const read = (key) => JSON.parse(sessionStorage.getItem(key));
const isKept = (form) => person && form?.getAttribute("method") === "post" && form.querySelector(TEXT);
const isTick = (field) => ["checkbox", "radio"].includes(field.type);
const fieldsOf = (form) => [...form.querySelectorAll("textarea, select, input:not([type=hidden], [type=password])")];
// A tick goes by its value. A browser's own memory goes by position, and would tick another case if the list changed.
const nameOf = (field) => (isTick(field) ? `${field.name}=${field.value}` : field.name);
const valueOf = (field) => (isTick(field) ? field.checked : field.value);

function keyOf(form) {
  const about = [...form.querySelectorAll("[type=hidden]")].filter((field) => !PASSING.includes(field.name));
  return JSON.stringify([person, form.getAttribute("action"), about.map((field) => field.value)]);
}

function keep(form, fields) {
  const typed = read(keyOf(form))?.typed ?? {};
  for (const field of fields) typed[nameOf(field)] = valueOf(field);
  sessionStorage.setItem(keyOf(form), JSON.stringify({ typed, seen: form.elements.seen?.value }));
}

function restore(form) {
  const draft = read(keyOf(form));
  const drafted = fieldsOf(form).filter((field) => draft && nameOf(field) in draft.typed);
  const lost = drafted.filter((field) => valueOf(field) !== draft.typed[nameOf(field)]);
  if (!lost.length) return;
  for (const field of lost) field[isTick(field) ? "checked" : "value"] = draft.typed[nameOf(field)];
  // The draft was typed over that version, so the server must still tell of a colleague's change since.
  const seen = form.elements.seen;
  const newest = seen?.value;
  if (seen) seen.value = draft.seen;
  form.closest("details")?.setAttribute("open", "");
  if (!form.closest("main") || form.closest(".chat")) return;
  const notice = Object.assign(document.createElement("p"), { className: "why", textContent: "Not sent yet: this is what you typed. " });
  const discard = Object.assign(document.createElement("button"), { type: "button", className: "quiet", textContent: "Discard it" });
  discard.addEventListener("click", () => {
    sessionStorage.removeItem(keyOf(form));
    form.reset();
    if (seen) seen.value = newest;
    notice.remove();
  });
  notice.append(discard);
  form.prepend(notice);
}

addEventListener("input", ({ target }) => {
  const form = target.form;
  if (!isKept(form) || !fieldsOf(form).includes(target)) return;
  keep(form, fieldsOf(form).filter((one) => one.name === target.name));
});

// A button with `data-keeps-draft` sends the form for something else than what was typed.
addEventListener("submit", ({ target, defaultPrevented, submitter }) => {
  if (target.getAttribute("action") === "/sign-out") sessionStorage.clear();
  else if (isKept(target) && !defaultPrevented && !submitter?.matches("[formmethod=dialog], [data-keeps-draft]")) sessionStorage.setItem("sent", keyOf(target));
});

// On a fast server the second half of a double click lands on the next page, and would press a button unread.
let clicked = false;
addEventListener("click", (event) => {
  if (event.detail > 1 && !clicked && event.target.closest("button")) event.preventDefault();
  else clicked = true;
});

// A page that Back brings out of the browser's memory has been sent before. Sending it now is a new request.
addEventListener("pageshow", ({ persisted }) => persisted && [...document.forms].forEach(renew));

function renew(form) {
  const id = form.elements.once;
  const digits = [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0"));
  if (id) id.value = id.value.slice(0, -32) + digits.join("");
}
// A script that sends a form itself says when it has its answer.
addEventListener("answered", ({ target }) => renew(target));

// A form is answered by a page or a redirect. Any other arrival means that the person left, or that no answer came.
const [arrival] = performance.getEntriesByType("navigation");
const isAnswer = person && arrival.type === "navigate" && document.referrer && (arrival.redirectCount || posted !== undefined);
const sent = isAnswer ? sessionStorage.getItem("sent") : null;
sessionStorage.removeItem("sent");
if (refused === undefined) sessionStorage.removeItem(sent);

for (const form of [...document.forms].filter(isKept)) {
  // On Back, a browser would put old text into a fresh form, and saving it would undo a colleague's change unnoticed.
  form.setAttribute("autocomplete", "off");
  // A form that comes back is not saved yet, and has shown any change by a colleague. A model may have filled it in.
  if (keyOf(form) === sent && posted !== undefined) keep(form, refused === undefined ? fieldsOf(form) : []);
  restore(form);
}

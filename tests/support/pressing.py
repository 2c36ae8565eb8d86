"""Follows the dashboard's links and presses its buttons, as a curious person would, and notes each refusal."""

import re
from urllib.parse import parse_qsl, urlsplit

# Each way to send a page's forms with nothing typed: every live button, with every option of the form's first list.
_READ = """async path => {
  const reply = await fetch(path);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const presses = [];
  for (const form of page.querySelectorAll("main form")) {
    form.querySelectorAll("[required]:is([type=checkbox], [type=radio]):enabled").forEach(one => one.checked = true);
    const list = form.querySelector("select");
    for (const button of form.querySelectorAll("button:enabled:not([hidden])"))
      for (const option of list?.querySelectorAll("option:enabled") ?? [null]) {
        if (option) option.selected = true;
        if (!button.formNoValidate && !form.checkValidity()) continue;
        presses.push({
          label: `${button.textContent} ${option?.textContent ?? ""}`.trim(),
          action: button.getAttribute("formaction") ?? form.getAttribute("action"),
          posts: form.getAttribute("method") === "post",
          body: String(new URLSearchParams(new FormData(form, button))),
        });
      }
  }
  const links = [...page.querySelectorAll("a[href^='/']")].map(link => link.getAttribute("href").split("#")[0]);
  return {links, presses, refusal: reply.ok ? null : page.querySelector("main").textContent};
}"""
_PRESS = """async ({action, posts, body}) => {
  const sent = {method: "POST", body: new URLSearchParams(body)};
  const reply = await (posts ? fetch(action, sent) : fetch(`${action}?${body}`));
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  return reply.ok ? null : page.querySelector("main [role=alert]")?.textContent ?? reply.statusText;
}"""
# Pages that differ only in these show the same controls.
_ALIKE = re.compile(r"^/(evidence|static)/|^/suites/[^/]+/revisions|^/runs/\w+\?|[?&](status|cursor|revision)=")


def pages_and_refusals(tab, settle):
    """Every page that links reach from the home page, and each refusal. `settle` waits for what a press started."""
    waiting, pages, refusals = ["/"], {}, []
    while waiting:
        path = waiting.pop()
        if _kind(path) not in pages and not _ALIKE.search(path):
            pages[_kind(path)] = path
            page = tab.evaluate(_READ, path)
            waiting += page["links"]
            refusals += [f"{path}: {page['refusal']}"] if page["refusal"] else []
    for path in pages.values():
        for wanted in dict.fromkeys(_name(press) for press in tab.evaluate(_READ, path)["presses"]):
            # Read again, since an earlier press may have taken this button away.
            press = next((one for one in tab.evaluate(_READ, path)["presses"] if _name(one) == wanted), None)
            # Such a button only asks what would go, and "nothing, because..." is an answer.
            if press and not press["action"].endswith("/delete") and (refusal := tab.evaluate(_PRESS, press)):
                refusals.append(f"{path}, {press['label']}: {refusal}")
            settle()
    return list(pages.values()), refusals


def _kind(path):
    address = urlsplit(path)
    return address.path, *(name for name, _ in parse_qsl(address.query))


def _name(press):
    return press["label"], press["action"]

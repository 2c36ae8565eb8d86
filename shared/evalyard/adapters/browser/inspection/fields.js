// Goes through a form's fields in order, and says what a visitor would do with each.
((kit) => {
  const DRAWN_BOX = "[role=checkbox][aria-checked=false], [role=radio][aria-checked=false]";
  const NATIVE = /date|time|month|week/;
  const looked = new WeakSet();
  const met = new WeakSet();
  let done = new WeakSet();
  const refusals = new WeakMap();
  let lastLead = null;
  let standing = {};

  const trap = (field) =>
    /honey|gotcha|\bhp\b|\bbot\b|leave .*(blank|empty)/.test(kit.purpose(field)) ||
    (!field.required && field.tabIndex < 0 && !!field.closest("[aria-hidden=true]"));

  const nameOf = (field) => field.name || field.id || field.type;

  const tick = (field, fields) => {
    const group = field.name ? fields.filter((one) => one.name === field.name) : [field];
    if (field.checked || ((!field.required || field.type === "radio") && group.some((one) => one.checked))) return null;
    // A styled box hides the input, and shows its label or a drawing beside it.
    const drawing = [field.nextElementSibling, kit.parent(field)].filter((one) => one && kit.pressable(one));
    const handle = kit.inView(field) ? field : [...field.labels, ...drawing].find(kit.inView);
    return handle || kit.laidOut(field) ? { act: "press", on: handle ?? field } : null;
  };

  kit.realOptions = (select) =>
    [...select.options].filter((one) => one.value && !one.disabled && !kit.WORDS.prompts.test(one.text));

  const choice = (select) => {
    const real = kit.realOptions(select);
    // A first option that is chosen by default is often a prompt, in whatever language.
    const prompt = select.selectedIndex === 0 && !select.options[0].hasAttribute("value") && real.length > 1;
    if (real.includes(select.selectedOptions[0]) && !prompt && select.value !== "0") return null;
    return (real.find((one) => one.index > 0) ?? real[0])?.value ?? null;
  };

  const setting = (field) => (field.localName === "select" ? choice(field) : kit.dated(field));

  /** The browser draws these pickers itself, outside the page. So, once the field is in reach, this does what they do. */
  kit.set = (number) => {
    const field = kit.numbered(number);
    Object.getOwnPropertyDescriptor(Object.getPrototypeOf(field), "value").set.call(field, setting(field));
    for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  };

  kit.isNative = (number) => NATIVE.test(kit.numbered(number)?.type) && !kit.numbered(number).readOnly;

  const action = (field, fields, lead) => {
    if (field.type === "checkbox" || field.type === "radio") return tick(field, fields);
    if (/file|range|color/.test(field.type)) return null;
    if (field.localName === "select") {
      // A transparent one lies over the page's drawing of it.
      const native =
        kit.laidOut(field) && field.offsetWidth > 10 && (kit.shown(field) || kit.inView(kit.parent(field)));
      return native &&
        kit.style(field).visibility === "visible" &&
        kit.style(field).pointerEvents !== "none" &&
        choice(field) !== null
        ? { act: "set" }
        : null;
    }
    // A transparent one lies over the page's drawing of it, or is opened by a press on that.
    const drawnOver = NATIVE.test(field.type) && !field.value && kit.laidOut(field) && kit.inView(kit.parent(field));
    if (!kit.inView(field)) return drawnOver ? { act: "set" } : null;
    const [contact, refused] = [kit.contactKind(field), refusals.get(field) ?? 0];
    if (field.readOnly && !contact) return field.value && !refused ? null : { act: "pick" };
    if (field.value && !refused && (contact ? field.value.includes(lead.token) : field.validity.valid)) return null;
    if (NATIVE.test(field.type)) return { act: "set" };
    if (field.type === "search" && kit.isPicker(field)) return null;
    const text = kit.values(field, lead)[refused];
    if (!contact && lead.unplaced && text.includes(lead.token)) kit.learned.set(field, "email");
    else if (kit.learned.has(field)) kit.learned.set(field, text.startsWith("415") ? "phone" : null);
    return { act: "type", text, contact: kit.contactKind(field), suggests: field.matches("[role=combobox]") };
  };

  const drawn = (one) => {
    if (one.matches(DRAWN_BOX)) {
      const chosen = one.role === "radio" && one.closest("[role=radiogroup]")?.querySelector("[aria-checked=true]");
      return !chosen && kit.inView(one) ? { act: "press" } : null;
    }
    return kit.isDropdown(one) ? { act: "pick" } : null;
  };

  /** The next thing to do in the form, with the point to press if it is in reach already. */
  kit.nextField = async ({ form, lead }) => {
    const scope = kit.numbered(form);
    if (!scope?.isConnected) return null;
    kit.finishAnimations();
    const [typed, members] = [standing.field, kit.members(scope)];
    standing = {};
    if (typed?.isConnected && !typed.value) return { ...kit.target(typed), words: nameOf(typed), act: "recheck" };
    const fields = members.filter(kit.isField);
    fields.filter((one) => [one, ...one.labels].some(kit.inView)).forEach((one) => met.add(one));
    lastLead = { ...lead, unplaced: fields.every((one) => kit.learned.has(one) || !kit.contactKind(one)) };
    for (const one of members.filter((member) => !done.has(member) && !member.matches(":disabled"))) {
      const field = kit.isField(one);
      if (field && trap(one)) continue;
      if ((field || one.matches("button, input")) && !looked.has(one) && kit.awaitsScroll(one)) {
        looked.add(one);
        return { ...kit.target(one), act: "look" };
      }
      const { on = one, ...entry } = (field ? action(one, fields, lastLead) : drawn(one)) ?? {};
      if (!entry.act) continue;
      done.add(one);
      const name = field ? nameOf(one) : kit.words(one) || "a drop-down";
      const needed = !!(one.required || entry.contact === "email") && kit.shown(on);
      if (entry.act === "type") standing = { value: one.value };
      if (entry.act === "type" && !entry.contact)
        Object.assign(standing, { field: one, calendar: kit.calendarBeside(one) });
      const aimed = await kit.aim({ number: kit.number(on) });
      return { ...entry, number: kit.number(on), words: name, needed, aimed };
    }
    return null;
  };

  /** After a click on a field: whether it took the focus, or brought out a calendar. What it held is selected. */
  kit.entered = async (number) => {
    await kit.landed();
    const field = kit.numbered(number);
    if (!field?.isConnected) return "missed";
    if (NATIVE.test(field.type)) return "calendar"; // It was text until the click, so as to show its placeholder.
    if (kit.contactKind(field)) kit.mark("typing");
    else if (!standing.calendar && field.localName === "input" && kit.calendarBeside(field)) return "calendar";
    if (field.getRootNode().activeElement !== field) return "missed";
    if (standing.value) field.select();
    return "focused";
  };

  /** A mask may have changed the number, and the page will send it as it stands. */
  kit.digitsIn = (number) => kit.numbered(number)?.value.replace(/\D/g, "") ?? "";

  /** Has the field filled again, with its next value. False if there is nothing else to try. */
  kit.retry = (field) => {
    const refused = (refusals.get(field) ?? 0) + 1;
    const typed = /^(text|tel|email|number|url|textarea)$/.test(field.type) && !field.readOnly;
    if (field.type === "file" || refused >= (typed ? kit.values(field, lastLead).length : 2)) return false;
    refusals.set(field, refused);
    done.delete(field);
    return true;
  };

  /** Whether it has fields that have not yet come into view, as its later steps have. */
  kit.hasLaterFields = (scope) =>
    kit.fields(scope).some((one) => !met.has(one) && !trap(one) && ![one, ...one.labels].some(kit.inView));

  kit.startOver = () => void (done = new WeakSet());
})(window.__evalyard);

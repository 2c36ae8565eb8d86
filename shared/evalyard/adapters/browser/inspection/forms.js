// Finds the page's lead forms, and the forms of questions that may lead to one.
((kit) => {
  const { WORDS } = kit;

  kit.isField = (one) =>
    one.matches("textarea, select, input:not([type=hidden], [type=submit], [type=button], [type=reset], [type=image])");

  kit.members = (scope) => [
    ...new Set([
      ...kit.all(scope),
      ...(scope.localName === "form" ? kit.all(scope.getRootNode()).filter((one) => one.form === scope) : []),
    ]),
  ];
  kit.fields = (scope) => kit.members(scope).filter(kit.isField);
  kit.isButton = (one) =>
    !kit.isField(one) && !one.matches("label, [type=reset]") && !one.closest("label") && kit.pressable(one);

  /** The words that a visitor sees for a field: its label, or else the text just before it. */
  kit.caption = (field) => {
    const labelled = (field.getAttribute("aria-labelledby") ?? "").split(" ");
    const labels = [...(field.labels ?? []), ...labelled.map((id) => field.getRootNode().getElementById?.(id))];
    let text = labels.map((label) => label?.textContent ?? "").join(" ");
    for (const up of kit.ancestors(field).slice(0, 3)) {
      if (text.trim() || up.querySelectorAll("input, textarea, select").length > 1) break;
      const before = up.previousSibling?.data?.trim() ? up.previousSibling : up.previousElementSibling;
      const other = before?.matches?.("input, h1, h2, h3, :has(input, textarea, select)");
      if (!other && before?.textContent.trim().length < 40 && (up === field || !field.placeholder))
        text = before.textContent;
      if (field.placeholder && before?.localName !== "label") text = "";
    }
    return text.replace(/\s+/g, " ").trim();
  };

  const plain = (...parts) =>
    parts
      .join(" ")
      .replace(/([a-z])([A-Z])/g, "$1 $2")
      .replace(/[_-]/g, " ")
      .toLowerCase();
  const declared = (field) => plain(field.type, field.name, field.id, field.autocomplete, field.inputMode);
  kit.purpose = (field) => plain(declared(field), field.placeholder, field.ariaLabel, kit.caption(field));

  /** Fields that gave themselves away by what they refused and what they then took. */
  kit.learned = new WeakMap();

  kit.contactKind = (field) => {
    if (field.localName !== "input" || !/^(text|email|tel|number)$/.test(field.type)) return null;
    if (kit.learned.has(field)) return kit.learned.get(field);
    if (field.type === "email" || /^[^[]*(\[[^\]]*\][^[]*)*@/.test(field.pattern.slice(0, 200))) return "email";
    if (/zip|postal|postcode|mailing/.test(declared(field)) || /почтов|郵便/.test(kit.purpose(field))) return null;
    const kindOf = (text) =>
      field.type !== "tel" && WORDS.email.test(text) ? "email" : WORDS.phone.test(text) ? "phone" : null;
    return kindOf(declared(field)) ?? kindOf(kit.purpose(field));
  };

  /** Its form, or with no form element the smallest box that also holds a button. */
  kit.scopeOf = (field) => {
    const boxes = kit
      .ancestors(field)
      .slice(1)
      .flatMap((box) => (box.shadowRoot ? [box.shadowRoot, box] : [box]));
    const form = field.form ?? boxes.find((box) => box.localName === "form");
    if (form) return form;
    const acts = (one) => kit.isButton(one) && !kit.isChoice(one) && !one.contains(field);
    const plainly = (one) =>
      one.matches("button, input, [role=button], [class*=btn]") || WORDS.sends.test(kit.words(one));
    const perhaps = (one) => !kit.leaves(one) && one.textContent.trim().length > 1;
    return boxes.find((box) => kit.all(box).some((one) => acts(one) && (plainly(one) || perhaps(one))));
  };

  /** A login has one password and little else. A sign-up asks for it twice, calls it new, or asks for more. */
  kit.takesLeads = (scope) => {
    const buttons = kit.members(scope).filter((one) => one.matches("button:not([type=button]), input[type=submit]"));
    const main = buttons[0] ?? kit.members(scope).find(kit.isButton);
    const label = main ? main.textContent + (main.value ?? "") : "";
    const fields = kit.fields(scope).filter((one) => one.type !== "checkbox");
    const passwords = fields.filter((one) => one.type === "password");
    if (WORDS.logsIn.test(label) && fields.length < 4) return false;
    if (passwords.some((one) => one.autocomplete === "current-password")) return false;
    if (passwords.length)
      return fields.length > 2 || passwords[0].autocomplete === "new-password" || WORDS.signsUp.test(label);
    const searches =
      fields.length === 1 && (fields[0].type === "search" || /^(q|s|query|search)$/.test(fields[0].name));
    return !searches && !scope.matches?.("[role=search], [action*=login i], [action*=signin i], search *");
  };

  const scopesOf = (fields) =>
    [...new Set(fields.slice(0, 50).map(kit.scopeOf))].filter((scope) => scope && kit.takesLeads(scope));
  kit.leadForms = () => scopesOf(kit.all().filter((one) => kit.isField(one) && kit.contactKind(one)));
  /** A styled radio or box is hidden, and its label is what a visitor presses. */
  const standsIn = (one) =>
    one.localName === "label" && /radio|checkbox/.test(one.control?.type) && !kit.inView(one.control);
  kit.controls = (scope) => kit.members(scope).filter((one) => kit.isField(one) || kit.isButton(one) || standsIn(one));
  kit.isOpen = (scope) => kit.controls(scope).some(kit.inView);
  const size = (scope) => Math.min(kit.fields(scope).filter((one) => one.type !== "checkbox").length, 3);

  /** Transparent, but with a place of its own in the flow of the page: scrolling there may reveal it. */
  kit.awaitsScroll = (one) =>
    kit.laidOut(one) &&
    !kit.shown(one) &&
    !kit.pinned(one)?.matches("[role=dialog], [aria-hidden=true]") &&
    kit.style(one).position !== "absolute";

  /** Labels are not read, since a real lead form may offer the newsletter in a tick box. */
  const isNewsletter = (scope) => {
    const words = kit
      .members(scope)
      .flatMap((one) => (one.matches("h2, h3, h4") || kit.isButton(one) ? one.textContent : []));
    const names = scope.host ? [] : [kit.hints(scope), kit.hints(kit.parent(scope) ?? scope)];
    return size(scope) < 3 && (WORDS.newsletter.test([...words, ...names]) || !!scope.closest?.("footer"));
  };

  /** Where to scroll to see the form: its first control, or the nearest box around it that has a place. */
  const entrance = (scope) => {
    const controls = kit.controls(scope);
    const drawn = controls.find(kit.inView) ?? controls.find(kit.laidOut);
    const near =
      drawn ?? kit.lineage(controls[0]).find((up) => kit.laidOut(up) && kit.boxOf(up).height < innerHeight * 2);
    return near && (kit.inView(near) || !kit.pinned(near)) ? kit.target(near) : null;
  };

  /** Put to one side, as a slide or a drawer is. If scrolling does not reach it, a control may. */
  const parked = (first) =>
    kit.boxOf(first).left >= innerWidth ||
    kit.lineage(first).some((up) => Math.abs(new DOMMatrix(kit.style(up).transform).f) > 200);

  /** Wholly below the edge of a short box, as under a "Read more". */
  const folded = (first) =>
    kit
      .ancestors(first)
      .slice(1, -2)
      .filter((up) => kit.style(up).overflowY === "hidden" && up.offsetHeight < innerHeight * 0.8)
      .some((up) => kit.boxOf(first).top >= kit.boxOf(up).bottom && !kit.probe(first).point);
  const firstIs = (scope, test) => kit.controls(scope).filter(kit.laidOut).slice(0, 1).some(test);

  /** Best first. A newsletter box stands in for no other. `place` outlasts a reload. */
  kit.survey = () => {
    const scopes = kit.leadForms();
    const proper = scopes.filter((scope) => !isNewsletter(scope));
    return [...(proper.length ? proper : scopes)]
      .sort((a, b) => size(b) - size(a))
      .map((scope) => ({
        number: kit.number(scope),
        place: scopes.indexOf(scope),
        size: size(scope),
        newsletter: !proper.length,
        open: kit.isOpen(scope) && !firstIs(scope, folded),
        due: kit.controls(scope).some((one) => kit.awaitsScroll(one) && !kit.pinned(one)),
        parked: firstIs(scope, parked),
        entrance: entrance(scope),
      }));
  };

  /** Forms in view that ask for no address that we can see: a first step, or one whose words we do not know. */
  kit.questionnaires = () => {
    const leads = kit.leadForms();
    const asks = (one) => kit.isField(one) && one.type !== "search" && [one, ...one.labels].some(kit.inView);
    return [...new Set([...kit.quizzes(leads), ...scopesOf(kit.all().filter(asks))])]
      .filter((scope) => !leads.includes(scope) && !scope.matches?.("body, html") && !scope.closest?.("nav, header"))
      .map((scope) => {
        const texts = kit.fields(scope).filter((one) => one.type === "text");
        const english = /^(en|$)/i.test(document.documentElement.lang) && !/[^\0-\x7f\P{L}]/u.test(scope.textContent);
        const unread = !english && scope.localName === "form" && texts.length > 0;
        return { number: kit.number(scope), key: kit.sign(scope), unread };
      });
  };

  const closedRoots = [];
  Element.prototype.attachShadow = new Proxy(Element.prototype.attachShadow, {
    apply(attach, self, given) {
      const root = Reflect.apply(attach, self, given);
      if (root.mode === "closed") closedRoots.push(root);
      return root;
    },
  });

  /** A part of the page that may hold a form, and that we cannot look into. */
  kit.blindSpot = () => {
    const foreign = (one) =>
      one.localName === "iframe" &&
      !one.contentDocument &&
      !/youtu|vimeo|wistia|maps?\b|spotify|soundcloud/.test(one.src) &&
      kit.inView(one) &&
      one.offsetHeight > 100;
    const frame = kit.all().find(foreign);
    if (frame) return `a frame from ${URL.parse(frame.src)?.host || "another origin"}`;
    const root = closedRoots.find((one) => one.host.isConnected && one.querySelector("input"));
    return root ? `the closed shadow root of ${kit.describe(root.host)}` : "";
  };
})(window.__evalyard);

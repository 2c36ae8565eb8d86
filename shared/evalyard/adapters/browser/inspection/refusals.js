// Reads why a form would not go: which fields the page marked, and what in it a visitor could do that we cannot.
((kit) => {
  const MARKED = /(?<!\b(no|not|on|if) )\b(invalid|errors?|danger)\b/;
  const CAPTCHA = /captcha|turnstile|altcha/;
  const replies = new Set();

  const red = (colour) => {
    const [r, g, b] = colour.match(/[\d.]+/g).map(Number);
    return colour.startsWith("rgb") && r > 130 && g < r * 0.5 && b < r * 0.6 && g - b < 40;
  };
  const classes = (one) =>
    one.classList.value
      .replace(/\S+:\S+/g, "")
      .replace(/([a-z])([A-Z])/g, "$1 $2")
      .replace(/[_-]/g, " ")
      .toLowerCase();
  kit.looksLikeError = (one) =>
    MARKED.test(`${classes(one)} ${one.id.toString().replace(/[_-]/g, " ")}`) ||
    (red(kit.style(one).color) && !/success|thank/.test(kit.names(one)));

  const nameOf = (field) => field.name || kit.caption(field) || kit.describe(field);
  const typedIn = (field) => !/^(checkbox|radio|submit)$/.test(field.type);

  /** The boxes around a field that hold no other. */
  const wrappers = (field) =>
    kit
      .ancestors(field)
      .filter(
        (up, at) => at < 4 && up.localName !== "form" && up.querySelectorAll("input, select, textarea").length < 2,
      );

  const findings = (scope, dialogs) => {
    // A complaint that an earlier press brought out is not new, but it stands while it shows.
    kit.newLines().forEach((line) => replies.add(line));
    const lines = kit
      .readable(document.body, 100_000)
      .split("\n")
      .filter((line) => replies.has(line));
    const errors = kit
      .all()
      .filter(
        (one) =>
          lines.includes(one.textContent.trim().replace(/\s+/g, " ")) && kit.shown(one) && kit.looksLikeError(one),
      );
    const said = [...dialogs, ...errors.map((one) => one.textContent.trim())];
    const fields = kit.fields(scope).filter((one) => one.willValidate || one.readOnly);
    const mentioned = (field) => {
      const caption = (kit.caption(field) || field.placeholder || "").replace(/[\s*:：]+$/, "").toLowerCase();
      const guessed = field.localName === "input" && typedIn(field) && kit.contactKind(field) !== "email";
      // Plain text may be a thank-you, so it counts only against a value whose shape we had to guess.
      const words = [...said, ...(/^(Test Lead)?$/.test(field.value) && !field.readOnly ? [] : lines)]
        .join(" ")
        .toLowerCase();
      const named = caption.length > 2 && words.includes(caption);
      return guessed && (named || (kit.contactKind(field) === "phone" && kit.WORDS.phone.test(words)));
    };
    const marked = (field) =>
      !field.validity.valid ||
      field.ariaInvalid === "true" ||
      wrappers(field).some(
        (up) => MARKED.test(classes(up)) || errors.some((one) => up.contains(one) || up.nextElementSibling === one),
      );
    const present = fields.filter((one) => [one, ...one.labels, kit.parent(one)].some(kit.inView));
    const refused = present.some(marked) ? present.filter(marked) : present.filter(mentioned);
    const unseen = fields.find(
      (one) => !one.validity.valid && one.willValidate && !one.form?.noValidate && !one.checkVisibility(),
    );
    return { refused, unseen, error: errors[0]?.textContent.trim() ?? "", said };
  };

  const obstacle = (scope) => {
    const members = kit.members(scope);
    if (members.some((one) => CAPTCHA.test(`${one.localName} ${kit.names(one)}`) && kit.inView(one)))
      return "It has a CAPTCHA";
    const upload = members.find((one) => one.type === "file" && (one.required || one.ariaRequired === "true"));
    return upload ? `It needs a file in "${nameOf(upload)}"` : "";
  };

  /** With `mend`, refused fields are readied for their next values, and `again` says that there is one to try.
   * `stuck` says that the form would not go on, though it may not have said why. */
  kit.refusal = ({ form, dialogs, mend, stuck }) => {
    const scope = kit.numbered(form);
    if (!scope?.isConnected) return null;
    const { refused, unseen, error, said } = findings(scope, dialogs);
    const field = refused.find((one) => kit.contactKind(one) !== "email") ?? refused[0];
    // Only a submit asks for the fields of later steps.
    const hidden = kit.pressedSubmit() ? unseen : null;
    const again = mend && !hidden && refused.filter(kit.retry).length > 0;
    return {
      again,
      choice: mend && !again && (stuck || error || dialogs.length) ? kit.nextOption(scope) : null,
      field: field ? nameOf(field) : "",
      address: !!field && kit.contactKind(field) === "email" && !kit.learned.has(field),
      hidden: hidden ? nameOf(hidden) : "",
      message: (field?.validationMessage || error || (field && said[0]) || "").slice(0, 120),
      obstacle: obstacle(scope),
      undone: mend ? "" : kit.undone(scope),
      midway: kit.isMidway(scope),
    };
  };

  kit.mails = (form) => !!kit.openedMail || /^mailto:/i.test(kit.numbered(form)?.getAttribute?.("action"));
})(window.__evalyard);

// Chooses the button that takes a form forward, and tells from its effect where the form went.
((kit) => {
  const { WORDS } = kit;
  const NAMED_FORWARD = /\b(next|submit|send|continue|confirm|finish|primary)\b/;
  const NAMED_BACK = /\b(back|prev(ious)?|cancel|close|reset|clear|dismiss|remove|edit)\b/;
  const firstWords = new WeakMap();
  const sharedRows = new WeakSet();
  let appeared = null;

  const submits = (one) => !!one.form && /^(submit|image)$/.test(one.type);
  const isLink = (one) =>
    kit.leaves(one) && !WORDS.sends.test(kit.words(one)) && !/\b(btn|button)\b/.test(kit.names(one));
  const acts = (one) => kit.isButton(one) && !isLink(one) && !kit.isPicker(one) && !kit.worksCalendar(one);

  /** In words: a bare arrow is as likely to be a carousel's or a calendar's. */
  kit.saysNext = (one) => {
    const words = kit.words(one).replace(/[→›»>]/g, "");
    return words.length < 25 && WORDS.advances.test(words) && !/slide|month/i.test(words);
  };

  /** The buttons just after a form, nearest first, that belong to no form. */
  kit.buttonsAfter = (scope) => {
    if (scope.host) return [];
    const follows = (one) =>
      !one.form &&
      scope.compareDocumentPosition(one) === Node.DOCUMENT_POSITION_FOLLOWING &&
      acts(one) &&
      (one.matches("button, input, .btn") || kit.saysNext(one));
    const around = kit
      .ancestors(scope)
      .slice(1, 3)
      .filter((up) => !up.matches("body, html, main"));
    return around.map((up) => kit.all(up).filter(follows)).find((found) => found.length) ?? [];
  };

  /** Steps may share a row of buttons below them, and a form with no button may have one in the foot of its dialog. */
  const allButtons = (scope) => {
    const own = kit.members(scope).filter(acts);
    if (own.some((one) => kit.inView(one) && (submits(one) || kit.saysNext(one)))) return own;
    const after = kit.buttonsAfter(scope);
    // The row is remembered, since its Next says something else on the last step.
    if (kit.hasLaterFields(scope)) after.filter(kit.saysNext).forEach((one) => sharedRows.add(kit.parent(one)));
    const shared = after.filter((one) => sharedRows.has(kit.parent(one)));
    const hasOne = own.some((one) => one.matches("button, input") && !kit.isOption(one));
    return [...own, ...(shared.length || hasOne || scope.localName !== "form" ? shared : after)];
  };
  const buttons = (scope) => allButtons(scope).filter(kit.inView);

  /** A button that turns from "Send" to "Sent" is still the same button. */
  const keyOf = (one) => {
    if (!firstWords.has(one)) firstWords.set(one, kit.words(one) || kit.describe(one));
    return firstWords.get(one);
  };

  /** What tells one step of a form from another, even when the form is drawn anew. */
  kit.sign = (scope) => {
    const fields = kit.fields(scope).filter((one) => [one, ...one.labels].some(kit.inView));
    return JSON.stringify([
      fields.map((one) => [one.name, one.type === "radio" ? one.value : one.type, one.readOnly]),
      buttons(scope).map(keyOf),
    ]);
  };

  const retreats = (one) => {
    const [words, names] = [kit.words(one), kit.names(one)];
    if (NAMED_BACK.test(names) && !NAMED_FORWARD.test(names)) return true;
    // "Call me back" and "Get the Apple deal" are no retreats.
    return WORDS.retreats.test(words) && (!submits(one) || words.split(" ").length < 3);
  };

  kit.retreats = retreats;

  /** The step's buttons, likeliest first. A `sure` one is the submit: if it does nothing, no other is tried. */
  kit.step = (number) => {
    const scope = kit.numbered(number);
    if (!scope?.isConnected) return null;
    const all = buttons(scope);
    const lone = all.filter(submits).length === 1 && all.find(submits);
    const onward = all.filter((one) => one === lone || !retreats(one));
    const later = kit.fields(scope).some((one) => one.willValidate && !one.validity.valid && !one.checkVisibility());
    const says = (one, words) => words.test(kit.words(one));
    const rank = (one) =>
      (later ? 5 : 2) * (says(one, WORDS.advances) || /\bnext\b/.test(kit.names(one))) +
      (later ? -1 : 4) * submits(one) +
      2 * (says(one, WORDS.sends) || NAMED_FORWARD.test(kit.names(one))) +
      1.5 * one.matches("button, input") +
      kit.prominence(one) -
      3 *
        (kit.isChoice(one) ||
          (onward.length > 2 && !submits(one) && kit.isOption(one)) ||
          one.formNoValidate === true ||
          kit.leaves(one)) +
      // The way forward comes last in reading order, whichever way the script runs.
      (0.5 * onward.indexOf(one)) / onward.length;
    const ranked = onward.map((one) => [rank(one), one]).sort((a, b) => b[0] - a[0]);
    const sure = (one) => !later && (one === lone || onward.length === 1 || says(one, WORDS.sends));
    return {
      sign: kit.sign(scope),
      buttons: ranked.slice(0, 4).map(([, one]) => ({ ...kit.target(one), key: keyOf(one), sure: sure(one) })),
      // A form with no button at all is sent with Enter.
      buttonless: !allButtons(scope).length,
    };
  };

  /** Leaves the last field, so that what checks it runs before the submit and is not taken for it. */
  kit.leaveFields = (number) => {
    const scope = kit.numbered(number);
    if (scope) kit.fields(scope).forEach((field) => field.blur());
    kit.linger(20_000);
  };

  /** What a step says, apart from its buttons. */
  const wording = (scope) => {
    const labels = buttons(scope).map(kit.words);
    return kit
      .readable(scope.host ?? scope, 5_000)
      .split("\n")
      .filter((line) => !labels.some((label) => line.includes(label)));
  };

  /** Steps may have the same controls, as when one box asks each question in turn. Then only their words differ. */
  const turned = (scope) => {
    const [before, now] = [appeared?.wording ?? [], wording(scope)];
    const stands = (one) => kit.inView(one) && one.value && (kit.contactKind(one) || typedIn(one));
    const differs = (some, others) => some.some((line) => !others.includes(line));
    return differs(before, now) && differs(now, before) && !kit.fields(scope).some(stands);
  };

  kit.readyToPress = (form) => {
    const scope = kit.numbered(form);
    const [fresh, before] = [kit.watch(), new Set(kit.readable(document.body, 100_000).split("\n"))];
    appeared = {
      fresh,
      wording: scope?.isConnected ? wording(scope) : [],
      lines: () =>
        kit
          .readable(document.body, 100_000)
          .split("\n")
          .filter((one) => !before.has(one)),
    };
    kit.mark();
  };
  kit.newLines = () => appeared?.lines() ?? [];

  const holds = (scope, token) =>
    kit
      .members(scope)
      .some((one) => one.matches("input, textarea") && one.value.replace(/[ ().-]/g, "").includes(token));

  const typedIn = (field) => /^(text|textarea)$/.test(field.type) && field.value.startsWith("Test");

  /** A button outside the form belongs to its own form, to the dialog that it is in, or to the row of its like. */
  const groupOf = (button) =>
    button.form ??
    button.closest("form, dialog, [role=dialog], [role=alertdialog]") ??
    (kit.isOption(button) ? kit.quizOf(button) : null) ??
    kit.pinned(button) ??
    kit.parent(button);

  /** A step may be only words, with its Next outside the form. */
  const standsOpen = (scope) =>
    kit.isOpen(scope) || (!scope.host && kit.inView(scope) && buttons(scope).some(kit.saysNext));

  const successor = (scope, token) => {
    const others = kit.leadForms().filter((one) => one !== scope && kit.isOpen(one));
    const heir = token && others.find((one) => holds(one, token));
    if (heir) return heir;
    const asked = () => kit.numbered(kit.questionnaires().at(-1)?.number);
    if (!appeared) {
      // This is another document. Unless it shows the address back or asks for more, it is a thank-you page.
      if (!token) return others[0] ?? asked();
      const echoes = holds(document.body, token) || document.body.innerText.includes(token);
      return [...document.forms].find((one) => holds(one, token)) ?? (echoes ? document.body : asked());
    }
    const own = new Set(scope ? kit.members(scope) : []);
    const fresh = appeared.fresh().filter((one) => !own.has(one));
    const field = fresh.find(kit.isField);
    const button = fresh.find((one) => kit.isButton(one) && !isLink(one) && !retreats(one));
    const stays = scope && standsOpen(scope);
    const above = button && stays && !buttons(scope).some((one) => kit.probe(one).point);
    const asks = stays && button && kit.newLines().some((line) => token && line.includes(token));
    if (field && kit.scopeOf(field)) return kit.scopeOf(field);
    if (button && (!stays || above || asks)) return groupOf(button);
    return stays ? scope : token ? null : others[0];
  };

  /** The form that the visitor now faces, if any, and whether the address is in it. `kept` says that the
   * form that was pressed still stands as it was filled in. */
  kit.afterPress = ({ form, token }) => {
    const scope = kit.numbered(form);
    const next = successor(scope?.isConnected ? scope : null, token);
    if (!next) return null;
    const contact = kit.fields(next).some(kit.contactKind);
    const kept =
      !!scope?.isConnected &&
      standsOpen(scope) &&
      (token ? holds(scope, token) || kit.fields(scope).some(typedIn) || !contact : next === scope);
    const [number, sign] = [kit.number(next), kit.sign(next)];
    return { kept, number, sign, holds: !!token && holds(next, token), contact, turned: turned(next) };
  };

  /** The form itself, or the one that the page has drawn in its place. */
  kit.current = (form) =>
    kit.numbered(form)?.isConnected ? form : (kit.survey().find((one) => one.open) ?? kit.questionnaires()[0])?.number;
})(window.__evalyard);

// Chooses from a list or a calendar that the page draws itself: one press opens it, and the next takes a choice.
((kit) => {
  const DECLARED = "[aria-haspopup=listbox], [role=combobox]";
  const NAMED = /\b(select\d?|drop ?down|combo(box)?|choices|(date)?picker|calendar|date)\b(?! none)/;
  const CHOICE = "[role=option], [role=radio], [role=checkbox], [role=gridcell], [aria-pressed], [data-value]";
  const opened = [];
  const taken = new WeakSet();
  let appeared = () => [];
  let prompted = "";

  const { isDay } = kit;
  kit.isChoice = (one) => one.matches(`${CHOICE}, ${DECLARED}`) || isDay(one);
  kit.isPicker = (one) => !!one.closest(DECLARED) || opened.some((other) => other.contains(one));

  const hiddenSelect = (one) =>
    [one.previousElementSibling, one.nextElementSibling, ...one.querySelectorAll("select")].find(
      (near) => near?.localName === "select" && !(kit.inView(near) && near.offsetWidth > 10),
    );

  /** By its role, by its name, or by standing beside a hidden select. One that has its choice is left alone. */
  kit.isDropdown = (one) => {
    if (one.matches("option, label, [role=option], [role=listbox], [role=listbox] *") || kit.leaves(one)) return false;
    if ((one.form && one.type === "submit") || opened.some((other) => other.contains(one) || one.contains(other)))
      return false;
    const select = kit
      .ancestors(one)
      .slice(0, 4)
      .filter((up) => up.querySelectorAll("select, input").length < 3)
      .map(hiddenSelect)
      .find(Boolean);
    const named = () => NAMED.test(`${kit.names(one)} ${kit.names(kit.parent(one) ?? one)}`);
    const pressable = kit.pressable(one) || kit.listens(one, "click");
    if (!one.matches(DECLARED) && !(pressable && (named() || (select && !one.matches("button, input"))))) return false;
    const field = [...one.querySelectorAll("select, textarea, input:not([type=search], [role=combobox])")].find(
      kit.inView,
    );
    const dialCode = kit
      .ancestors(one)
      .slice(1, 3)
      .some((up) => up.querySelector(":scope > [type=tel]") && up.children.length < 3);
    return (
      !field &&
      !dialCode &&
      !(select && kit.realOptions(select).includes(select.selectedOptions[0])) &&
      kit.inView(one) &&
      !kit.calendarOf(one) &&
      !kit.all(one).some((part) => isDay(part) && kit.inView(part) && kit.calendarOf(part)) &&
      !kit.saysNext(one) &&
      !kit.isOption(one)
    );
  };

  kit.isUsable = (one) =>
    !taken.has(one) &&
    kit.style(one).cursor !== "not-allowed" &&
    kit.style(one).pointerEvents !== "none" &&
    kit
      .ancestors(one)
      .slice(0, 2)
      .every(
        (up) =>
          !up.matches(":disabled, [aria-disabled=true]") && !/disabled|unavailable|unselectable/.test(kit.names(up)),
      );

  /** Whether a field that took no keys has brought out a calendar since. */
  kit.wantsDay = (number) => kit.isEmpty(number) && kit.daysBy(kit.numbered(number), true).length >= 28;

  kit.opening = (number) => {
    opened.push(kit.numbered(number) ?? document.head);
    [appeared, prompted] = [kit.watch(), kit.words(opened.at(-1))];
  };

  /** The buttons that belong to a field, such as a calendar's icon or the plus of a counter. The last is likeliest. */
  kit.buttonBeside = (number) => {
    const field = kit.numbered(number);
    if (!field?.isConnected) return null;
    const own = kit
      .ancestors(field)
      .slice(1, 3)
      .filter((up) => up.localName !== "form" && kit.fields(up).length === 1);
    const near = [field.nextElementSibling, ...own.flatMap((up) => kit.all(up).reverse())];
    const fits = (one) =>
      one &&
      kit.pressable(one) &&
      kit.inView(one) &&
      !one.matches("input, label") &&
      !(one.form && one.type === "submit") &&
      !kit.leaves(one) &&
      !kit.isDay(one) &&
      kit.words(one).length < 4;
    const button = near.find(fits);
    return button ? kit.target(button) : null;
  };

  kit.isEmpty = (number) => {
    const field = kit.numbered(number);
    return field?.localName === "input" && field.role !== "combobox" && !field.value;
  };

  /** A field shows its choice. Of any other picker we know only that something in it was pressed. */
  kit.isChosen = ({ number, picked }) => !kit.isEmpty(number) && (picked || !!kit.numbered(number)?.readOnly);

  const option = (fresh) => {
    const real = fresh.filter((one) => {
      const text = one.textContent.trim();
      const prompt =
        one.dataset?.value === "" || /placeholder|no results/.test(kit.names(one)) || kit.WORDS.prompts.test(text);
      return (
        text &&
        !prompt &&
        kit.isUsable(one) &&
        !one.matches("button *, label *, [role=alert]") &&
        !kit.looksLikeError(one)
      );
    });
    const declared = real.filter((one) => one.matches(`${CHOICE}, li`) && !one.querySelector("li, [role=option]"));
    const leaves = real.filter((one) => one.matches("button, label") || !one.children.length);
    const pointed = leaves.filter((one) => kit.pressable(one) || kit.style(one).cursor === "pointer");
    const options = [declared, pointed, leaves].find((list) => list.length) ?? [];
    // The first entry may be the prompt over again.
    return options.find((one) => one.textContent.trim() !== prompted) ?? options[0];
  };

  /** What to press in the open picker, or null. `again` is for a range's end, or a button that confirms the choice. */
  kit.nextChoice = ({ number, again }) => {
    const trigger = kit.numbered(number);
    if (!trigger?.isConnected) return null;
    kit.finishAnimations();
    const fresh = appeared();
    const days =
      fresh.filter(isDay).length >= 28
        ? fresh.filter(isDay)
        : kit.daysBy(trigger, kit.isEmpty(number) || (trigger.readOnly && !again)).filter(kit.inView);
    const unfinished = kit.isEmpty(number);
    if (again && !unfinished && !(again === 1 && days.length)) return null;
    const confirms =
      again > 1 &&
      fresh.findLast(
        (one) =>
          one.matches("button") &&
          !kit.isChoice(one) &&
          kit.isUsable(one) &&
          !/next/.test(kit.names(one)) &&
          !kit.WORDS.retreats.test(kit.words(one)),
      );
    const { element, pages = false } =
      !confirms && days.length >= 28 ? kit.dayAmong(days) : { element: confirms || option(fresh) };
    if (!element) return null;
    if (!pages) taken.add(element);
    return { ...kit.target(element), pages };
  };
})(window.__evalyard);

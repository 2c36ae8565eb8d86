// Finds the questions that a page asks with rows of cards, chips or days, and what else in a step is left undone.
((kit) => {
  const { WORDS } = kit;
  const UNWORKABLE = "canvas, [role=slider], [draggable=true], [contenteditable]:not([contenteditable=false])";
  const MONTHS = 6;
  const answered = new WeakSet();
  const answeredInStep = new Set();
  const tried = new WeakSet();
  let pressed = null;
  let monthsTurned = 0;

  /** Notes the button that is about to be pressed to go forward. */
  kit.trying = (number) => {
    pressed = kit.numbered(number) ?? null;
    if (pressed) tried.add(pressed);
  };

  kit.pressedSubmit = () => !pressed || (!!pressed.form && /^(submit|image)$/.test(pressed.type));

  /** Whether the button that was last pressed leads to another step, as opposed to sending the form. */
  kit.isMidway = (scope) => {
    if (pressed && kit.saysNext(pressed)) return true;
    return (
      !(pressed && (kit.pressedSubmit() || (WORDS.sends.test(kit.words(pressed)) && !kit.isOption(pressed)))) &&
      kit.hasLaterFields(scope)
    );
  };

  kit.newStep = () => answeredInStep.clear();

  const takesPress = (one) =>
    (kit.isButton(one) || (!kit.isField(one) && !one.closest("label") && kit.listens(one, "click"))) &&
    !(one.form && one.type === "submit") &&
    !kit.leaves(one) &&
    !kit.isPicker(one) &&
    !one.querySelector("input:not([type=hidden], [type=radio], [type=checkbox]), textarea, select") &&
    kit.inView(one);
  const alike = (one, other) => one.localName === other.localName && one.classList[0] === other.classList[0];
  const navigates = (one) => kit.words(one).length < 20 && (kit.retreats(one) || WORDS.advances.test(kit.words(one)));

  /** The like options that an element is one of. Each may have a column of its own around it. */
  const rowOf = (one) => {
    for (const up of kit.ancestors(one).slice(0, 3)) {
      const cells = [...(kit.parent(up)?.children ?? [])].filter((other) => alike(up, other));
      const options = cells.flatMap((cell) =>
        [cell, ...kit.all(cell)].filter((it) => alike(one, it) && takesPress(it)),
      );
      if (options.length > cells.length) break;
      if (options.length > 1) return options.filter((it) => !navigates(it));
    }
    return [];
  };

  const isQuestion = (row) => row.length > 1 && row.every((one) => one.textContent.trim() || one.querySelector("img"));
  const questionsIn = (scope) => {
    const rows = [];
    for (const one of kit.members(scope).filter(takesPress)) {
      if (rows.flat().some((known) => known.contains(one)) || kit.worksCalendar(one)) continue;
      const row = rowOf(one);
      if (isQuestion(row) && row.includes(one)) rows.push(row);
    }
    return rows;
  };
  kit.isOption = (one) => isQuestion(rowOf(one)) && rowOf(one).includes(one);

  /** Of a calendar that is always on show. One that a field opens has been seen to already. */
  const unpickedDay = (scope) => {
    const days = kit.members(scope).filter((one) => kit.isDay(one) && kit.inView(one));
    if (days.length < 28 || answered.has(scope)) return null;
    const { element, pages } = kit.dayAmong(days);
    if (!pages) answered.add(scope);
    return pages && ++monthsTurned > MONTHS ? null : element;
  };

  /** An option of the next unanswered question. A pair that holds the pressed button is Back and Next. */
  kit.nextOption = (scope) => {
    const day = unpickedDay(scope);
    if (day) return kit.target(day);
    const open = (row) => !row.some((one) => answered.has(one)) && !(row.length < 3 && row.includes(pressed));
    // A page may draw a row anew to show its choice, so within a step a row is also known by its words.
    const key = (row) => row.map(kit.words).join();
    const row = questionsIn(scope).find((one) => open(one) && !answeredInStep.has(key(one)));
    if (!row) return null;
    row.forEach((one) => answered.add(one));
    answeredInStep.add(key(row));
    return kit.target(row.find((one) => one !== pressed && kit.isUsable(one)) ?? row[0]);
  };

  const isNext = (one) => kit.isButton(one) && kit.inView(one) && !kit.leaves(one) && kit.saysNext(one);

  /** The smallest box around an option that also holds a Next button, as in a quiz with no form element. */
  kit.quizOf = (option) =>
    kit
      .ancestors(option)
      .slice(1, 6)
      .find((up) => !up.matches("body, html, main") && kit.all(up).some(isNext));

  /** The box of like panels in which a lead form waits its turn, while an earlier panel shows. */
  const stepsAround = (form) => {
    const path = kit.ancestors(kit.fields(form)[0]);
    const at = path.findIndex(kit.inView);
    const [waiting, box] = at > 0 ? path.slice(at - 1) : [];
    const asks = (one) => kit.isField(one) || kit.isOption(one) || kit.saysNext(one);
    if (!box || box.matches("body, html, main")) return [];
    const before = [...box.children].slice(0, [...box.children].indexOf(waiting));
    const showing = before.find((one) => kit.inView(one) && one.classList[0] && alike(one, waiting));
    const first = showing && kit.controls(showing).find(asks);
    if (!first) return [];
    const quiz = kit.quizOf(first);
    return [quiz?.contains(box) ? quiz : box];
  };

  /** Runs of steps that may end in a lead form, and that no form element holds together. */
  kit.quizzes = (leads) => {
    const around = leads.filter((form) => !kit.isOpen(form)).flatMap(stepsAround);
    const slides = (box) => kit.ancestors(box).some((up) => /carousel|swiper|slider|slick/.test(kit.names(up)));
    const boxes = kit
      .all()
      .filter(isNext)
      .slice(0, 5)
      .map((next) =>
        kit
          .ancestors(next)
          .slice(1, 4)
          .find((up) => !up.matches("body, html, main") && questionsIn(up).length),
      );
    return [...around, ...boxes.filter((box) => box && !slides(box) && !around.some((one) => one.contains(box)))];
  };

  /** What a person might yet have done in this step, and we could not. */
  kit.undone = (scope) => {
    const showing = kit.members(scope).filter(kit.inView);
    const options = questionsIn(scope).flat();
    const untried = (one) =>
      takesPress(one) &&
      !tried.has(one) &&
      !kit.retreats(one) &&
      !kit.worksCalendar(one) &&
      !options.some((it) => it.contains(one));
    // With only options pressed, the way on may be a button outside whose words we do not know.
    const outside = pressed && kit.isOption(pressed) && kit.buttonsAfter(scope).find(untried);
    const found =
      showing.find((one) => one.matches(UNWORKABLE)) ??
      (kit.isMidway(scope) &&
        (outside || showing.find((one) => /^(range|file|color)$/.test(one.type) || untried(one))));
    if (!pressed && kit.isMidway(scope)) return "No button was found that leads to its other fields";
    if (found) return `Nothing was done with "${found.name || kit.target(found).words}"`;
    return kit.hasUnusedCalendar(scope) ? "No day could be picked in its calendar" : "";
  };
})(window.__evalyard);

// Finds a calendar that the page draws itself, and a free day in it or the arrow to a month that may have one.
((kit) => {
  const CLOSED = /\b(past|booked|inactive)\b/;
  let datesPicked = 0;

  kit.isDay = (one) =>
    !one.children.length && one.localName !== "option" && /^\s*(0?[1-9]|[12]\d|3[01])\s*$/.test(one.textContent);

  /** The days of a calendar by the field, which may still be fading in. One that is `fixed` is always on show. */
  kit.daysBy = (field, fixed = false) => {
    const days = kit.all().filter((one) => kit.isDay(one) && one.checkVisibility({ visibilityProperty: true }));
    const near = days.filter((one) => Math.abs(kit.boxOf(one).top - kit.boxOf(field).top) < 450 && kit.laidOut(one));
    const floats = (one) =>
      kit.ancestors(one).some((up) => !up.contains(field) && /absolute|fixed/.test(kit.style(up).position));
    return near.length >= 28 ? near.filter((one) => fixed || floats(one)) : [];
  };
  kit.calendarBeside = (field) => kit.daysBy(field).length >= 28;

  const isCalendar = (box) => kit.all(box).filter(kit.isDay).length >= 28;

  /** The calendar that an element is part of, as its days and arrows are. A box with a text field is more than that. */
  kit.calendarOf = (one) =>
    kit
      .ancestors(one)
      .slice(1, 8)
      .filter(
        (up) =>
          !up.matches("form, body, html") && !up.querySelector("textarea, input:not([type=hidden], [type=number])"),
      )
      .find(isCalendar);

  /** A day or an arrow, as opposed to a time or the step's own button, which may share the calendar's box. */
  kit.worksCalendar = (one) =>
    (/^\d{0,2}$/.test(one.textContent.replace(/[^\p{L}\d]/gu, "")) || /month/i.test(kit.words(one) + kit.hints(one))) &&
    !kit.saysNext(one) &&
    !!kit.calendarOf(one);

  kit.hasUnusedCalendar = (scope) => !datesPicked && isCalendar(scope);

  const nextMonth = (days) => {
    const turns = (one) =>
      !kit.isDay(one) &&
      !one.contains(days.at(-1)) &&
      !/\d/.test(one.textContent) &&
      (/\bnext\b/.test(`${kit.names(one)} ${one.ariaLabel?.toLowerCase()}`) ||
        /^\s*[>›»→▶❯]\s*$/.test(one.textContent)) &&
      !/year/.test(kit.names(one)) &&
      kit.inView(one) &&
      kit.isUsable(one);
    // The form's own Next is further out than the calendar's.
    const boxes = kit.ancestors(days[0]).filter((up) => !up.matches("body, html") && isCalendar(up));
    return boxes.slice(0, 6).reduce((found, box) => found ?? kit.all(box).find(turns), undefined);
  };

  /** Late days are in the future, and a second date, such as a departure, gets a later one. */
  kit.dayAmong = (days) => {
    const names = (one) => `${kit.names(one)} ${kit.names(kit.parent(one))}`;
    const free = days.filter((one) => kit.isUsable(one) && !CLOSED.test(names(one)));
    if (free.length) return { element: free.at(Math.min(datesPicked++ * 2 - 5, -1)) ?? free[0], pages: false };
    return { element: nextMonth(days), pages: true };
  };
})(window.__evalyard);

// Finds what a visitor could press, and where to press it.
((kit) => {
  const PRESSABLE =
    "button, a, summary, input[type=submit], input[type=button], input[type=image], [role=button], " +
    "[role=tab], [onclick], label[for]";
  // Numbers start anew in each document, so that one from before a navigation names nothing.
  const first = Math.floor(performance.timeOrigin % 1e8) * 1e5;
  const known = [];

  /** Python holds elements by number, which saves a round trip for each handle. */
  kit.number = (element) => first + (known.includes(element) ? known.indexOf(element) : known.push(element) - 1);
  kit.numbered = (number) => known[number - first];

  kit.pressable = (element) =>
    element.matches(PRESSABLE) ||
    (kit.style(element).cursor === "pointer" && kit.style(kit.parent(element) ?? element).cursor !== "pointer");

  kit.words = (element) =>
    (kit.readable(element, 80) || element.ariaLabel || element.value || element.title || element.alt || "")
      .toString()
      .replace(/\s+/g, " ")
      .slice(0, 80);

  kit.hints = (element) =>
    ["id", "class", "aria-label", "title"].map((name) => element.getAttribute(name) ?? "").join(" ");

  kit.target = (element) => ({ number: kit.number(element), words: kit.words(element) || kit.describe(element) });

  /** A link to another document, as opposed to one that acts on this one. */
  kit.leaves = (one) =>
    one.matches("a[href]") &&
    !/^(#|javascript:|$)/i.test(one.getAttribute("href").trim()) &&
    String(one.href).split("#")[0] !== one.ownerDocument.URL.split("#")[0];

  /** From 0 to 1: how strongly a control is filled, as the main one of a group is. */
  kit.prominence = (one) => {
    const [red, green, blue, alpha = 1] = kit
      .style(one)
      .backgroundColor.match(/[\d.]+/g)
      .map(Number);
    const [most, least] = [Math.max(red, green, blue), Math.min(red, green, blue)];
    return kit.style(one).backgroundImage.includes("gradient")
      ? 1
      : alpha * (most - least > 40 ? 1 : most < 70 ? 0.7 : 0);
  };

  /** Shown, and not clipped to nothing or parked off the screen, as honeypots and closed drawers are. */
  kit.inView = (element) => kit.shown(element) && kit.laidOut(element);

  /** It has a place in the page, though it may be transparent there. */
  kit.laidOut = (element) => {
    const box = element.getBoundingClientRect();
    const view = element.ownerDocument.defaultView;
    const path = kit.ancestors(element).slice(0, -2);
    const scrolled = path.reduce((sum, up) => sum + up.scrollTop, view.scrollY);
    if (box.width < 2 || box.height < 2 || box.bottom + scrolled <= 0 || !element.checkVisibility()) return false;
    if (box.right + view.scrollX <= 0) return false;
    // What is fixed escapes the boxes around it.
    const fixed = path.findIndex((up) => kit.style(up).position === "fixed");
    const beyond = (one) => one.left >= view.innerWidth || one.top >= view.innerHeight || one.bottom <= 0;
    if (fixed >= 0 && beyond(box) && beyond(path[fixed].getBoundingClientRect())) return false;
    return path.slice(0, fixed < 0 ? undefined : fixed + 1).every((up) => {
      const [style, outer] = [kit.style(up), up.getBoundingClientRect()];
      if (style.clip.startsWith("rect(0") || style.clipPath === "inset(50%)") return false;
      if (up === element || style.overflowX === "visible" || style.display === "contents") return true;
      const beside = style.overflowX === "hidden" && (box.left >= outer.right || box.right <= outer.left);
      return (
        outer.width > 1 &&
        outer.height > 1 &&
        (!beside || (outer.width >= view.innerWidth - 20 && !waitsBeside(path, up)))
      );
    });
  };

  /** In a step of a form whose steps slide: a panel as wide as its `frame`, in a row of its like. */
  const waitsBeside = (path, frame) =>
    path.slice(1, path.indexOf(frame)).some((step) => {
      const others = [...(step.parentElement?.children ?? [])].filter((one) => one !== step);
      const like = others.filter(
        (one) => one.classList[0] === step.classList[0] && one.offsetWidth === step.offsetWidth,
      );
      const asks = (one) => step.parentElement.closest("form") || one.querySelector("input, select, textarea");
      return step.offsetWidth > frame.offsetWidth * 0.7 && like.some(asks);
    });

  /** The boxes that enclose an element, on through the frames that it is in. */
  kit.lineage = (element) => {
    const frame = element?.ownerDocument.defaultView.frameElement;
    return [...kit.ancestors(element), ...(frame && element.ownerDocument !== document ? kit.lineage(frame) : [])];
  };

  /** A rectangle of the element's, in the top document's coordinates. */
  kit.boxOf = (element, box = element.getBoundingClientRect()) => {
    let { x, y } = box;
    for (let view = element.ownerDocument.defaultView; view !== window; view = view.parent) {
      const frame = view.frameElement.getBoundingClientRect();
      [x, y] = [x + frame.left + view.frameElement.clientLeft, y + frame.top + view.frameElement.clientTop];
    }
    return new DOMRect(x, y, box.width, box.height);
  };

  kit.screen = () =>
    new DOMRect(visualViewport.offsetLeft, visualViewport.offsetTop, visualViewport.width, visualViewport.height);
  kit.onScreen = ([x, y]) => ({ x: x - visualViewport.offsetLeft, y: y - visualViewport.offsetTop });
  kit.within = (box, [x, y]) => x >= box.left && x < box.right && y >= box.top && y < box.bottom;

  kit.topmost = ([x, y]) => {
    let hit = kit.within(kit.screen(), [x, y]) ? document.elementFromPoint(x, y) : null;
    while (hit) {
      if (hit.contentDocument) {
        const box = hit.getBoundingClientRect();
        [x, y] = [x - box.left - hit.clientLeft, y - box.top - hit.clientTop];
      }
      const inner = (hit.contentDocument ?? hit.shadowRoot)?.elementFromPoint(x, y);
      if (!inner || inner === hit) break;
      hit = inner;
    }
    return hit;
  };

  const SPOTS = [
    [0.5, 0.5],
    [0.04, 0.5],
    [0.9, 0.5],
    [0.5, 0.15],
    [0.5, 0.85],
  ];
  kit.spots = (box, spots = SPOTS) => spots.map(([x, y]) => [box.left + box.width * x, box.top + box.height * y]);

  /** A label or a drawn placeholder that lies over its field passes the click on. */
  const standsFor = (hit, element) => {
    if (!element.matches("input, textarea, select") || element.matches(PRESSABLE)) return false;
    const wrapper = kit.parent(element);
    const alone = wrapper.querySelectorAll("input, textarea, select, button").length === 1;
    return hit.closest("label")?.control === element || (alone && hit !== wrapper && wrapper.contains(hit));
  };

  /** A point where a click would land on the element, or else what it would land on. */
  kit.probe = (element) => {
    let cover = null;
    for (const point of [...element.getClientRects()].flatMap((box) => kit.spots(kit.boxOf(element, box)))) {
      const hit = kit.topmost(point);
      if (!hit || (element.localName === "label" && element.contains(hit.closest("a")))) continue;
      if (kit.ancestors(hit).includes(element)) return { point, taker: element };
      if (standsFor(hit, element)) return { point, taker: hit };
      if (!kit.lineage(element).includes(hit) || getComputedStyle(hit, "::after").content !== "none") cover ??= hit;
    }
    return { cover };
  };

  let click = null;
  const heard = (event) => {
    if (!click || !event.isTrusted) return;
    if (event.type === "touchend") return void kit.sleep(0).then(() => event.defaultPrevented && click.done(true));
    if (event.type === "mousedown") return void (click.began ||= event.composedPath().includes(click.element));
    const reached = event.composedPath().some((one) => one === click.element || one.control === click.element);
    // A control that acts as the button goes down may be gone before the click.
    click.done(reached || (click.began && !(click.element.isConnected && kit.shown(click.element))));
  };
  const expectClick = (element) => {
    click = { element };
    click.result = new Promise((done) => (click.done = done));
    const view = element.ownerDocument.defaultView;
    for (const type of ["mousedown", "click", "touchend"]) view.addEventListener(type, heard, true);
  };

  /** False if the click went elsewhere, as when the page shifted under it. A tap's click comes after the tap. */
  kit.landed = async () => {
    let over = false;
    const frames = async () => {
      for (let frame = 0; frame < 30 && !over; frame++) await kit.painted();
      return true;
    };
    const landed = !click || (await Promise.race([click.result, frames()]));
    over = true;
    return landed;
  };

  /** A point to press, or else what is in the way and how to scroll. Each `turn` suggests another way to scroll. */
  kit.aim = async ({ number, turn = 0, moving = false, looking = false }) => {
    const element = kit.numbered(number);
    if (element?.isConnected && moving) await kit.atRest(element);
    if (!element?.isConnected) return { obstacle: "is gone" };
    kit.finishAnimations();
    kit.mark();
    const { point, taker, cover } = looking ? {} : kit.probe(element);
    if (point && element.matches(":disabled")) return { obstacle: "is disabled" };
    if (point) return (expectClick(taker), kit.onScreen(point));
    const { away, ...way } = kit.wayTo(element, turn, cover);
    if (looking && !away && (turn || !way.scroll)) return { x: 0, y: 0 };
    const blocked = cover ? `is covered by ${kit.describe(cover)}` : "is cut off or takes no clicks";
    return { ...way, away, obstacle: away ? "cannot be scrolled to" : blocked };
  };
})(window.__evalyard);

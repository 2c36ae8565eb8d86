// Finds carousels by their structure. One that is `certain` is reported even if nothing moves it; the others only if
// something does.
((kit) => {
  const FIELDS = "input:not([type=radio], [type=hidden], [type=range]), textarea, select";
  const MOST = 8;

  const rect = (one) => one.getBoundingClientRect();
  const visible = (one) => one.checkVisibility({ visibilityProperty: true }) && kit.style(one).opacity > 0.5;
  const shared = (a, b, from, to) => Math.min(a[to], b[to]) - Math.max(a[from], b[from]);

  /** Slides share a class or have none, unlike a picture and the caption that lies over it. */
  const alike = (slides) => {
    const classes = new Set(slides.slice(0, 3).flatMap((one) => [...one.classList]));
    const groups = [...classes].map((name) => slides.filter((one) => one.classList.contains(name)));
    const bare = slides.filter((one) => !one.classList.length);
    const most = groups.reduce((a, b) => (b.length > a.length ? b : a), []);
    return bare.length && bare.length >= slides.length - 1 ? slides : most;
  };

  /** The part of a frame that is within the screen's width. */
  kit.carouselWindow = (frame) => {
    const box = rect(frame);
    const [left, right] = [Math.max(box.left, 0), Math.min(box.right, document.documentElement.clientWidth)];
    return new DOMRect(left, box.top, right - left, box.height);
  };

  /** How the slides that are out of sight are kept so: beside the others, below them, or in their place. */
  const layoutOf = (track, slides) => {
    const [showing, placed] = [slides.filter(visible), slides.filter((one) => rect(one).width > 0)];
    if (!showing.length || rect(showing[0]).width < 60) return null;
    const clippers = kit.around(track, 4).filter((up) => kit.style(up).overflowX !== "visible" && up.clientHeight);
    const [clipper] = clippers.sort((a, b) => a.offsetWidth - b.offsetWidth);
    const frame = clipper ?? kit.parent(track);
    const pile = {
      layout: "stack",
      frame: track.clientHeight && track.offsetWidth <= frame.offsetWidth ? track : frame,
    };
    const [view, boxes] = [kit.carouselWindow(frame), placed.map(rect)];
    if (boxes.length > 1) {
      const [a, b] = boxes;
      const level = shared(a, b, "top", "bottom") > Math.min(a.height, b.height) / 2;
      const inLine = shared(a, b, "left", "right") > Math.min(a.width, b.width) * 0.8;
      const beyond = (from, to, size) => boxes.some((box) => shared(box, view, from, to) < box[size] * 0.75);
      if (level && inLine) return pile;
      if (level && beyond("left", "right", "width")) return { layout: "row", frame };
      const hidden = clipper && /hidden|clip/.test(kit.style(clipper).overflowY);
      if (inLine && hidden && beyond("top", "bottom", "height")) return { layout: "column", frame };
    }
    const oneLine = showing.every((one) => shared(rect(one), rect(showing[0]), "top", "bottom") > 0);
    const swapped = showing.length < slides.length && oneLine;
    return swapped ? pile : null;
  };

  const endless = (one) => one.getAnimations().filter((run) => run.effect.getTiming().iterations === Infinity);

  const fillsTheScreen = (one) =>
    one.offsetHeight >= innerHeight * 0.95 && kit.scroller().scrollHeight < innerHeight * 1.2;

  const carouselOn = (track) => {
    if (track.childElementCount < 2 || !track.checkVisibility({ visibilityProperty: true })) return null;
    if (track.matches("html, body, tr, tbody, select") || track.closest("form, nav, svg")) return null;
    const slides = alike(kit.slidesOf(track));
    const shape = slides.length > 1 && layoutOf(track, slides);
    if (!shape) return null;
    const [{ layout, frame }, view] = [shape, kit.carouselWindow(shape.frame)];
    if (view.width < 100 || view.height < 18 || !kit.shown(frame)) return null;
    const named = [...kit.around(track, 4), slides[0]].some(kit.namedCarousel);
    // Steps of a form, and a page that is laid out sideways, are not slides.
    if (!named && (track.querySelector(FIELDS) || slides.some(fillsTheScreen))) return null;
    const panel = (one) => one.matches("[role=tabpanel], .tab-pane") || kit.style(one).position === "fixed";
    if (!named && slides.some(panel)) return null;
    const controls = kit.carouselControls({ track, slides, frame, layout });
    const ticker = endless(track).some((run) => run.effect.getKeyframes().length <= 2);
    if (ticker && !controls.evident) return null;
    const snaps = kit.style(frame).scrollSnapType !== "none" && view.height < innerHeight * 0.95;
    const certain =
      layout === "row" ? named || snaps || controls.evident : controls.evident && (named || controls.paired);
    const animated = [track, ...slides].some((one) => endless(one).length);
    // Two panels and a switch, as for monthly and yearly prices.
    if (layout === "stack" && slides.length < 3 && !named && !controls.paired) return null;
    const likely = certain || named || controls.ways.length || kit.draggable(track);
    return likely ? { track, frame, layout, certain, named, animated, ...controls } : null;
  };

  /** One slide, whose content a script replaces. Calendars and tables page in the same way, so it must be named. */
  const carouselIn = (frame) => {
    const pictured = frame.childElementCount < 6 && frame.querySelector(":scope > img")?.width > 150;
    if (!(pictured || kit.namedCarousel(frame)) || !kit.shown(frame) || frame.offsetHeight < 18) return null;
    if (frame.querySelector(FIELDS) || frame.closest("form")) return null;
    const controls = kit.carouselControls({ slides: [], frame, layout: "single" });
    return controls.evident ? { frame, layout: "single", certain: false, ...controls } : null;
  };

  kit.carousels = [];
  kit.hasCarousels = () => kit.carousels.length > 0;

  kit.findCarousels = () => {
    const elements = kit.all().filter((one) => one.ownerDocument === document && one.offsetWidth > 60);
    const found = [];
    // The steps of a form may be built and named as slides are.
    const holdsSteps = ({ track }) =>
      track?.querySelector(FIELDS) && kit.leadForms().some((form) => form.contains(track));
    const add = (one) => one && !holdsSteps(one) && found.push(one);
    const within = (one) => found.some(({ track, certain }) => certain && track.contains(one));
    for (const one of elements) if (!within(one)) add(carouselOn(one));
    const near = (one) => found.some(({ frame }) => frame.contains(one) || one.contains(frame));
    for (const one of elements) if (!near(one)) add(carouselIn(one));
    // Arrows that lie near two things may belong to either, so they condemn neither unless it is named.
    const shares = (one) => found.some((other) => other !== one && other.ways.includes(one.ways[0]));
    for (const one of found) if (!one.named && shares(one)) one.certain = false;
    kit.carousels = found.sort((a, b) => b.certain - a.certain).slice(0, MOST);
    return kit.carousels.map((one, number) => ({
      number,
      frame: { ...kit.target(one.frame), words: kit.describe(one.frame) },
      controls: one.ways.map(kit.target),
      certain: Boolean(one.certain),
      operated: Boolean(one.evident),
      named: Boolean(one.named),
      swipes: Boolean(one.certain || one.named || (one.track && kit.draggable(one.track))),
    }));
  };
})(window.__evalyard);

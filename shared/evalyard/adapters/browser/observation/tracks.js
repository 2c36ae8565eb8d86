// Recognises a track of slides by its structure, and the signs that the page can move it.
((kit) => {
  // Identifiers of libraries and of ARIA, which are the same in every language.
  const NAMED = /carou?sel|slider|slideshow|swiper|splide|glide|slick|flickity|embla|\bslides\b/i;
  const NO_SLIDE = "script, style, template, input, br, button, source, option";

  const names = (one) => ["id", "class", "aria-roledescription"].map((name) => one.getAttribute(name)).join(" ");
  const filled = (one) =>
    one.textContent.trim().length > 2 ||
    one.matches("img, video, iframe, :has(img, svg, video, iframe)") ||
    /slide(\b|_)/i.test(names(one)) ||
    [one, ...one.children].some((part) => kit.style(part).backgroundImage.startsWith("url"));

  kit.namedCarousel = (one) => NAMED.test(`${one.localName} ${names(one)}`) && !one.matches("html, body");

  /** The most children that are alike, if there are two or more. */
  kit.slidesOf = (track) => {
    const children = track.assignedElements?.() ?? [...track.children];
    if (children.length < 2) return [];
    const kinds = Map.groupBy(
      children.filter((one) => !one.matches(NO_SLIDE) && filled(one)),
      (one) => one.localName,
    );
    const most = [...kinds.values()].reduce((a, b) => (b.length > a.length ? b : a), []);
    return most.length < 2 ? [] : most;
  };

  /** The track and the boxes close around it, any of which may be the carousel's own. */
  kit.around = (track, levels) =>
    kit
      .ancestors(track)
      .slice(0, levels)
      .filter((up) => !up.matches("html, body, main"));

  kit.draggable = (track) =>
    kit.around(track, 3).some((one) => {
      const { cursor, touchAction } = kit.style(one);
      const dragged = /grab/.test(cursor) || /^pan-[xy]( pinch-zoom)?$/.test(touchAction);
      return dragged || (!one.matches(":has(h1)") && kit.listens(one, "pointerdown", "mousedown", "touchstart"));
    });

  /** Whether an animation or a script places it sideways, or is set up to. */
  kit.driven = (one) => {
    const [style, own] = [kit.style(one), one.style ?? {}];
    const eased = /transform|translate|left|right|margin|all/.test(style.transitionProperty);
    const moves = (animation) =>
      animation.effect.getKeyframes().some((frame) => /transform|translate|left|right/i.test(Object.keys(frame)));
    return Boolean(
      (eased && style.transitionDuration.split(",").some(parseFloat)) ||
      /translate|matrix/.test(own.transform) ||
      own.translate ||
      one.getAnimations().some(moves),
    );
  };

  const sideBySide = (track) => new Set(kit.slidesOf(track).map((one) => one.getBoundingClientRect().left)).size > 1;

  /** Whether it is a row of slides, and the page gives some sign that a visitor can move it within its frame. */
  kit.slidesSideways = (track, frame) => {
    if (!sideBySide(track)) return false;
    const wheeled = [...kit.around(track, 3), ...(track.offsetHeight >= innerHeight * 0.9 ? [window, document] : [])];
    if (wheeled.some((one) => kit.listens(one, "wheel", "touchstart"))) return true;
    if (kit.driven(track) || kit.draggable(track) || kit.around(track, 3).some(kit.namedCarousel)) return true;
    // A form's step fills the frame, and brings in the next by a button of its own.
    const [step] = kit.slidesOf(track);
    const fills = step.offsetWidth > frame.clientWidth * 0.9;
    if (fills && track.closest("form") && step.querySelector("button[type=button], input[type=button]")) return true;
    // Arrows or dots can move a track that shows no other sign of it. They are near a frame that holds nothing else.
    const view = frame.getBoundingClientRect();
    const near = ({ top, bottom }) => bottom > view.top - 120 && top < view.bottom + 120;
    const pressed = (one) => one.matches("button, [role=button], label[for]") || kit.listens(one, "click");
    const arrow = (one) =>
      pressed(one) &&
      !track.contains(one) &&
      !one.closest("form, nav") &&
      kit.shown(one) &&
      near(one.getBoundingClientRect());
    const snug = frame.clientHeight < track.offsetHeight + 150 && kit.around(track, 3).includes(frame);
    return snug && kit.around(frame, 2).some((box) => kit.all(box).some(arrow));
  };
})(window.__evalyard);

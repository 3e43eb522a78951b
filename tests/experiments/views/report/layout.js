// Lists what overflows, overlaps or is too small to read, for each entry and with everything unfolded.
// Only the network and its timing diagram may scroll sideways.
() => {
  const faults = [], all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const box = (element) => element.getBoundingClientRect();
  for (const entry of all(".entry")) {
    entry.click();
    if (entry.getAttribute("aria-current") !== "true" || !all(".timing path").length) faults.push("an entry didn't open");
    for (const each of all("details")) each.open = true;
    const page = document.documentElement;
    if (page.scrollWidth > page.clientWidth) faults.push(`the page is ${page.scrollWidth} px wide`);
    for (const each of all("main :not(svg, svg *, .scroll, select, .point, .plot)"))
      if (each.clientWidth && each.scrollWidth > each.clientWidth + 1) faults.push(`overflows: ${each.textContent.slice(0, 60)}`);
    for (const svg of all(".plot svg, .network svg, .timing svg")) {
      const texts = all("text:not(.badge)", svg).filter((each) => box(each).width), frame = box(svg);
      // A line's box is taller than its letters, so each is trimmed by a fifth above and below.
      const boxes = texts.map(box).map(({ left, right, top, bottom, width, height }) => {
        const trim = Math.min(height, width) / 5;
        return { left: left + 1, right: right - 1, top: top + trim, bottom: bottom - trim };
      });
      texts.forEach((text, k) => {
        const { a, b } = text.getScreenCTM(), own = boxes[k];
        if (parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b) < 8.9) faults.push(`tiny: ${text.textContent}`);
        if (own.left < frame.left - 2 || own.right > frame.right + 2 || own.top < frame.top - 2 || own.bottom > frame.bottom + 2)
          faults.push(`cut off: ${text.textContent}`);
        boxes.slice(0, k).forEach((other, j) => {
          if (own.left < other.right && other.left < own.right && own.top < other.bottom && other.top < own.bottom)
            faults.push(`overlap: ${text.textContent} | ${texts[j].textContent}`);
        });
      });
    }
  }
  return [...new Set(faults)];
}

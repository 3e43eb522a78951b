"use strict";
// Text only ever enters the page through append() and textContent, so that names stay text.
const [NEW, SAME, PULSE, CHANGED, ADDED, IDLE] = "■─●▲△·";
const INK = "#1f2933", FAINT = "#616e7c", ROW = 15, PAUSE = 700, SMALLEST = 0.85;
const ROLES = { inherited: "↓ inherited", synthesized: "↑ synthesized", local: "local" };

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(text);
  parent.append(element);
  return element;
}

class Explorer {
  constructor(root, branch, cycle) {
    this.find = (selector) => root.querySelector(selector);
    this.data = JSON.parse(this.find("script").textContent);
    this.branches = [...root.querySelectorAll(".branch")];
    this.nodes = this.data.sizes.map((_, k) => this.find(`#g${k}`));
    this.edgeElements = this.data.edges.map((_, k) => this.find(`#e${k}`));
    this.lanes = [];
    for (const row of this.data.rows) for (const group of row.groups) this.lanes[group] = row.lanes;
    this.badges = add(this.find(".network .graph"), "g");
    this.fitNetwork();
    this.drawTiming();
    this.branches.forEach((branch, k) => (branch.onclick = () => this.select(k === this.selected ? 0 : k)));
    this.find(".tree").onkeydown = (event) => moveFocus(event, this.branches, (k) => this.select(k));
    this.find(".slider").oninput = (event) => this.step(event.target.valueAsNumber);
    this.find(".play").onclick = () => this.play(!this.timer);
    this.cycle = cycle;
    this.select(this.branches[branch] ? branch : 0);
  }

  // As large as fits, but never so small that its labels can't be read. It takes the tree's room too, and then scrolls.
  fitNetwork() {
    const svg = this.find(".network svg"), { width, height } = svg.viewBox.baseVal;
    svg.style.maxWidth = `${width * Math.min(1.3, Math.max(SMALLEST, 270 / height))}px`;
    svg.style.minWidth = `${width * SMALLEST}px`;
    svg.style.width = "100%";
    const fits = () => svg.parentNode.scrollWidth <= svg.parentNode.clientWidth;
    this.find(".panes").classList.toggle("broad", !fits());
    this.find(".sideways").hidden = fits();
  }

  select(chosen) {
    const { title, built, attributes } = this.data.branches[chosen];
    const depths = this.branches.map((branch) => Number(branch.dataset.depth));
    const end = [...depths, -1].findIndex((depth, k) => k > chosen && depth <= depths[chosen]);
    this.selected = chosen;
    this.branches.forEach((branch, k) => {
      branch.setAttribute("aria-pressed", k === chosen);
      branch.classList.toggle("within", chosen > 0 && k > chosen && k < end);
    });
    this.nodes.forEach((node, k) => {
      node.classList.toggle("built", chosen > 0 && built[k] > 0);
      node.classList.toggle("partly", built[k] < this.data.sizes[k]);
      node.classList.toggle("unbuilt", built[k] === 0 && built.some(Boolean));
    });
    this.data.rows.forEach(({ groups }, k) =>
      this.bands[k].classList.toggle("built", chosen > 0 && groups.some((group) => built[group])),
    );
    const folded = attributes.filter((each) => each.folded);
    this.find(".selected").textContent = title;
    this.find(".more").hidden = !folded.length;
    this.find(".more summary").textContent = `${folded.length} more: connections and local values`;
    this.listAttributes(this.find(".attributes"), attributes.filter((each) => !each.folded));
    this.listAttributes(this.find(".more dl"), folded);
    this.step(this.cycle);
  }

  listAttributes(list, attributes) {
    list.replaceChildren();
    attributes.forEach(({ role, name, lines }, k) => {
      if (role !== attributes[k - 1]?.role) add(list, "dt", { class: `role ${role}` }, ROLES[role]);
      add(list, "dt", {}, name);
      add(list, "dd", {}, (lines.length > 1 ? "\n" : "") + lines.join("\n"));
    });
  }

  step(wanted) {
    const { cycles, edges, colours, branches } = this.data, built = branches[this.selected].built;
    const cycle = Math.max(0, Math.min(cycles, wanted));
    const sends = (groups, signal) =>
      groups.some((group) => this.lanes[group].some(([name, marks]) => name === signal && isNews(marks[cycle - 1])));
    this.cycle = this.find(".slider").value = cycle;
    this.find(".cycle").textContent = cycle ? `cycle ${cycle} of ${cycles}` : `${cycles} cycles`;
    edges.forEach(([sources, targets, along, against], k) => {
      const signal = along.find((each) => sends(sources, each)) ?? against.find((each) => sends(targets, each));
      const outside = built.some(Boolean) && ![...sources, ...targets].some((group) => built[group]);
      this.edgeElements[k].classList.toggle("busy", Boolean(signal));
      this.edgeElements[k].classList.toggle("quiet", cycle ? !signal : outside);
      this.edgeElements[k].style.setProperty("--signal", colours[signal] ?? INK);
    });
    this.drawBadges(cycle, built);
    this.find(".events").textContent = cycle ? this.events(cycle) : "Follow one presentation with the slider, ← and →, or Space.";
    this.cursor.setAttribute("x", this.left + (cycle - 1) * this.column);
    this.cursor.setAttribute("opacity", cycle ? 1 : 0);
    const timing = this.find(".timing"), x = this.left + cycle * this.column;
    timing.scrollLeft = Math.min(Math.max(timing.scrollLeft, x + 20 - timing.clientWidth), x - this.left);
    remember({ branch: this.selected, cycle });
  }

  drawBadges(cycle, built) {
    this.badges.replaceChildren();
    this.nodes.forEach((node, k) => {
      const box = node.getBBox(), size = this.data.sizes[k];
      const across = node.querySelector("polygon") ? 0 : 0.5; // edges meet a hexagon at its top
      const badge = add(this.badges, "text", { class: "badge", x: box.x + across * box.width, y: box.y - 2 });
      if (!cycle && built[k] > 0 && built[k] < size) badge.append(`${built[k]} of ${size}`);
      for (const [signal, marks] of this.lanes[k]) {
        const mark = marks[cycle - 1];
        if (isNews(mark)) add(badge, "tspan", { fill: this.data.colours[signal] ?? INK }, `${signal ?? mark} `);
      }
    });
  }

  events(cycle) {
    const phrases = { [CHANGED]: "weights change", [ADDED]: "adds to its weights" };
    const told = this.data.rows.flatMap(({ name, lanes }) => {
      const news = lanes.filter(([, marks]) => isNews(marks[cycle - 1]));
      const signals = news.map(([signal]) => signal).filter(Boolean), learning = news.find(([signal]) => !signal);
      const parts = [signals.length && `sends ${signals.join(", ")}`, phrases[learning?.[1][cycle - 1]]].filter(Boolean);
      return parts.length ? [`${name}: ${parts.join("; ")}.`] : [];
    });
    return told.join(" ") || "Nothing new is sent.";
  }

  drawTiming() {
    const { rows, cycles, colours } = this.data, holder = this.find(".timing");
    const lanes = rows.flatMap((row) => row.lanes.map((lane, k) => [k ? "" : row.name, ...lane]));
    const widest = (part) => 7.2 * Math.max(5, ...lanes.map((lane) => (lane[part] ?? "weights").length)) + 10;
    const names = widest(0), left = (this.left = names + widest(1)), height = (lanes.length + 1) * ROW + 6;
    const column = (this.column = Math.max(8, Math.min(34, (holder.clientWidth - left - 8) / cycles)));
    const width = Math.floor(left + cycles * column + 8), svg = add(holder, "svg", { width, height });
    const middle = (index) => left + (index + 0.5) * column, every = column >= 20 ? 1 : 5;
    let top = ROW + 2;
    this.bands = rows.map(({ groups, lanes }) => {
      const band = add(svg, "rect", { class: "band", y: top, width, height: lanes.length * ROW });
      const point = (on) => groups.forEach((group) => this.nodes[group].classList.toggle("pointed", on));
      band.onpointerenter = () => point(true);
      band.onpointerleave = () => point(false);
      top += lanes.length * ROW;
      return band;
    });
    this.cursor = add(svg, "rect", { width: column, height, fill: "#fde68a", rx: 3 });
    add(svg, "text", { y: 12, fill: FAINT }, "cycle");
    for (let cycle = every; cycle <= cycles; cycle += every)
      add(svg, "text", { x: middle(cycle - 1), y: 12, fill: FAINT, "text-anchor": "middle" }, cycle);
    lanes.forEach(([name, signal, marks], k) => {
      const y = (k + 1.5) * ROW + 2, colour = colours[signal] ?? INK;
      if (name) add(svg, "line", { x2: width, y1: y - ROW / 2, y2: y - ROW / 2, stroke: "#e4e7eb" });
      add(svg, "text", { y: y + 4, fill: INK }, name);
      add(svg, "text", { x: names, y: y + 4, fill: colour }, signal ?? "weights");
      const outline = (wanted) => [...marks].map((mark, index) => (wanted(mark) ? shape(mark, middle(index), y, column) : "")).join("");
      add(svg, "path", { d: outline((mark) => mark !== IDLE && mark !== ADDED), fill: colour, stroke: colour });
      add(svg, "path", { d: outline((mark) => mark === ADDED), fill: "none", stroke: colour });
    });
    svg.onclick = (event) => this.step(Math.ceil((event.clientX - svg.getBoundingClientRect().left - left) / column));
  }

  play(wanted) {
    const on = wanted && this.data.cycles > 0;
    clearInterval(this.timer);
    this.find(".play").textContent = on ? "Pause" : "Play";
    const advance = () => {
      this.step((this.cycle % this.data.cycles) + 1);
      if (this.cycle === this.data.cycles) this.play(false);
    };
    this.timer = on && setInterval(advance, PAUSE);
    if (on) advance();
  }
}

function isNews(mark) {
  return [NEW, PULSE, CHANGED, ADDED].includes(mark);
}

function shape(mark, x, y, column) {
  const r = Math.min(4, column / 2 - 1.5);
  if (mark === SAME) return `M${x - column} ${y}H${x}`;
  if (mark === NEW) return `M${x - r} ${y - r}h${2 * r}v${2 * r}h${-2 * r}z`;
  if (mark === PULSE) return `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
  return `M${x} ${y - r - 1}L${x + r + 1} ${y + r}H${x - r - 1}z`;
}

// The selection lives in the page's address, so that it survives a reload and can be passed on.
const address = new URLSearchParams(location.hash.slice(1));

function remember(values) {
  const changed = Object.entries(values).filter(([name, value]) => address.get(name) !== String(value));
  for (const [name, value] of changed) address.set(name, value);
  if (changed.length) history.replaceState(null, "", `#${address}`);
}

function moveFocus(event, elements, arrived = () => {}) {
  const next = elements.indexOf(event.target) + { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!elements[next]) return;
  event.preventDefault();
  elements[next].focus();
  arrived(next);
}

function start(section) {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const menu = section.querySelector("select"), panel = section.querySelector(".panel"), rows = all(".entry");
  let explorer;

  function open(key, branch = 0, cycle = 0) {
    explorer?.play(false);
    menu.value = key;
    for (const each of all("[data-entry]")) each.setAttribute("aria-current", each.dataset.entry === key);
    section.querySelector("h2").textContent = menu.selectedOptions[0].textContent;
    panel.replaceChildren(section.querySelectorAll("template")[menu.selectedIndex].content.cloneNode(true));
    remember({ entry: key });
    explorer = new Explorer(panel, branch, cycle);
  }

  function choose(element) {
    open(element.dataset.entry);
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  }

  menu.onchange = () => open(menu.value);
  for (const row of rows) {
    row.onclick = () => choose(row);
    row.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return moveFocus(event, rows);
      event.preventDefault();
      choose(row);
    };
  }
  // Points may cover one another, so a pointer chooses the nearest.
  for (const point of all(".point"))
    point.onclick = ({ detail, clientX, clientY }) => {
      const distance = (each) => {
        const { x, y, width, height } = each.getBoundingClientRect();
        return Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
      };
      choose(detail ? all(".point").sort((a, b) => distance(a) - distance(b))[0] : point);
    };
  document.onkeydown = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key], { target } = event;
    if (event.altKey || event.ctrlKey || event.metaKey || target === menu) return;
    if (move && (section.contains(target) || target === document.body)) explorer.step(explorer.cycle + move);
    else if (event.key === " " && section.contains(target) && !target.matches("button, summary")) explorer.play(!explorer.timer);
    else return;
    event.preventDefault();
  };
  const number = (name) => Number.parseInt(address.get(name)) || 0;
  if (rows.some((row) => row.dataset.entry === address.get("entry"))) open(address.get("entry"), number("branch"), number("cycle"));
  else open(section.dataset.first);
}

document.querySelectorAll("#explorer").forEach(start);

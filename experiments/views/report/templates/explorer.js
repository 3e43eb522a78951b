"use strict";
// Text only ever enters the page through append() and textContent, so that names stay text.
const [NEW, SAME, PULSE, CHANGED, ADDED, IDLE] = "■─●▲△·";
const INK = "#1f2933", FAINT = "#616e7c", ROW = 17, PAUSE = 700;
const ROLES = { inherited: "↓ inherited", synthesized: "↑ synthesized", local: "local" };

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(text);
  parent.append(element);
  return element;
}

class Explorer {
  constructor(root) {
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
    this.find(".slider").oninput = (event) => this.step(event.target.valueAsNumber);
    this.find(".play").onclick = () => this.play(!this.timer);
    this.cycle = 0;
    this.select(0);
  }

  // As large as fits, but never so small that its labels can't be read: it scrolls instead.
  fitNetwork() {
    const svg = this.find(".network svg"), { width, height } = svg.viewBox.baseVal;
    svg.style.maxWidth = `${width * Math.min(1.4, Math.max(0.9, 460 / height))}px`;
    svg.style.minWidth = `${width * 0.9}px`;
    svg.style.width = "100%";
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
    const total = built.reduce((sum, count) => sum + count, 0);
    this.find(".selected").textContent = `of ${title}, which built ${total} node${total === 1 ? "" : "s"}`;
    this.listAttributes(attributes);
    this.step(this.cycle);
  }

  listAttributes(attributes) {
    const list = this.find(".attributes");
    list.replaceChildren();
    attributes.forEach(([role, name, lines], k) => {
      if (role !== attributes[k - 1]?.[0]) add(list, "dt", { class: `role ${role}` }, ROLES[role]);
      add(list, "dt", {}, name);
      add(list, "dd", {}, (lines.length > 1 ? "\n" : "") + lines.join("\n"));
    });
  }

  step(cycle) {
    const { cycles, edges, colours, branches } = this.data, built = branches[this.selected].built;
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
    this.find(".events").textContent = cycle ? this.events(cycle) : "Drag the slider to follow one presentation.";
    this.cursor.setAttribute("x", this.left + (cycle - 1) * this.column);
    this.cursor.setAttribute("opacity", cycle ? 1 : 0);
    const timing = this.find(".timing"), x = this.left + cycle * this.column;
    timing.scrollLeft = Math.min(Math.max(timing.scrollLeft, x + 20 - timing.clientWidth), x - this.left);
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
    const widest = (part) => 7 * Math.max(5, ...lanes.map((lane) => (lane[part] ?? "weights").length)) + 10;
    const names = widest(0), left = (this.left = names + widest(1)), height = (lanes.length + 1) * ROW + 6;
    const column = (this.column = Math.max(8, Math.min(34, (holder.clientWidth - left - 8) / cycles)));
    const width = left + cycles * column + 8, svg = add(holder, "svg", { width, height });
    const middle = (index) => left + (index + 0.5) * column, every = column >= 18 ? 1 : 5;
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
    svg.onclick = (event) => {
      const cycle = Math.ceil((event.clientX - svg.getBoundingClientRect().left - left) / column);
      this.step(Math.max(0, Math.min(cycles, cycle)));
    };
  }

  play(on) {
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

const entries = [...document.querySelectorAll(".entry")];
let explorer;

function explore(chosen) {
  const root = document.getElementById("explorer");
  explorer?.play(false);
  entries.forEach((entry, k) => entry.setAttribute("aria-current", k === chosen));
  root.replaceChildren(document.querySelectorAll("template")[chosen].content.cloneNode(true));
  explorer = new Explorer(root);
}

entries.forEach((entry, k) => {
  entry.onclick = () => explore(k);
  entry.onkeydown = (event) => {
    if (event.key === "Enter") explore(k);
  };
});
if (entries.length) explore(0);

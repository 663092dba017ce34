"use strict";
// Drawings as SVG, from the numbers of sketch.py. Text only ever goes into text nodes.

const INK = "#222", BLUE = [33, 102, 172], GREY = [226, 226, 226], RED = [198, 40, 40];
const ELEMENTS = { O: "#c4161a", N: "#2b5fd9", S: "#946c09", P: "#c2470b", H: "#777" };
for (const halogen of ["F", "Cl", "Br", "I"]) ELEMENTS[halogen] = "#157a35";

function shape(parent, tag, attributes, text) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  if (text !== undefined) made.textContent = text;
  parent?.append(made);
  return made;
}

// From blue at -1 through grey to red at 1.
function colour(share) {
  const end = share < 0 ? BLUE : RED, far = Math.min(1, Math.abs(share) || 0);
  return `rgb(${GREY.map((grey, i) => Math.round(grey + far * (end[i] - grey)))})`;
}

function drawBars(svg, sketch, marks) {
  const order = marks.map((_, i) => i).sort((a, b) => marks[a].rank - marks[b].rank);
  const signed = marks.some((mark) => mark.share < 0), zero = signed ? 200 : 125, room = 275 - zero;
  svg.setAttribute("viewBox", `0 0 280 ${20 * order.length}`);
  order.forEach((item, row) => {
    const { share, marked, hint } = marks[item], y = 20 * row, width = room * Math.abs(share);
    const text = { x: 120, y: y + 14, "text-anchor": "end", "font-size": 11, "font-weight": marked ? 700 : 400 };
    shape(svg, "text", text, sketch.labels[item].slice(0, 20));
    const bar = { x: share < 0 ? zero - width : zero, y: y + 3, width: Math.max(1, width), height: 14 };
    shape(shape(svg, "rect", { ...bar, fill: colour(share) }), "title", {}, hint);
  });
}

function route(sketch, [x1, y1], [x2, y2]) {
  if (x1 === x2 && y1 === y2) return `M${x1} ${y1}c-20 -30 20 -30 0 0`;
  const middle = [(x1 + x2) / 2, (y1 + y2) / 2];
  if (sketch.kind === "sentence") {
    const bend = Math.abs(y2 - y1) ** 0.6 * (sketch.directed && y2 < y1 ? 4.5 : 6);
    return `M${x1} ${y1}Q${x1 - bend} ${middle[1]} ${x2} ${y2}`;
  }
  if (!sketch.directed) return `M${x1} ${y1}L${x2} ${y2}`;
  return `M${x1} ${y1}Q${middle[0] + (y2 - y1) / 4} ${middle[1] - (x2 - x1) / 4} ${x2} ${y2}`;
}

function drawLines(svg, sketch, [x1, y1], [x2, y2], count) {
  const ink = { stroke: INK, fill: "none", "stroke-width": 1.1, "stroke-linecap": "round" };
  if (sketch.kind !== "molecule") {
    shape(svg, "path", { ...ink, "stroke-width": 0.7, d: route(sketch, [x1, y1], [x2, y2]) });
    if (sketch.directed && sketch.kind === "network") {
      const place = `translate(${(x1 + x2) / 2 + (y2 - y1) / 8} ${(y1 + y2) / 2 - (x2 - x1) / 8})`;
      const turn = `rotate(${(Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI})`;
      shape(svg, "path", { d: "M-3 -3L4 0L-3 3Z", fill: INK, transform: `${place} ${turn}` });
    }
    return;
  }
  for (let line = 0; line < Math.max(1, count); line++) {
    const side = 0.15 * (line - (Math.max(1, count) - 1) / 2), dx = side * (y2 - y1), dy = side * (x1 - x2);
    shape(svg, "path", { ...ink, d: `M${x1 + dx} ${y1 + dy}L${x2 + dx} ${y2 + dy}` });
  }
}

function drawNode(svg, sketch, node, [x, y]) {
  const label = sketch.labels[node], halo = { stroke: "#fff", "stroke-linejoin": "round", "paint-order": "stroke" };
  if (sketch.kind === "molecule") {
    const fill = ELEMENTS[label.match(/^[A-Z][a-z]?/)?.[0]] ?? INK, size = label === "H" ? 10 : 14;
    const look = { "text-anchor": "middle", "font-size": size, "stroke-width": sketch.items?.includes(node) ? 1.8 : 5, fill };
    if (label) shape(svg, "text", { x, y: y + 0.35 * size, ...halo, ...look }, label);
    return;
  }
  if (sketch.centres?.includes(node)) {
    shape(svg, "circle", { cx: x, cy: y, r: 13, fill: "none", stroke: INK, "stroke-width": 2, class: "centre" });
  }
  shape(svg, "circle", { cx: x, cy: y, r: 3, fill: "#fff", stroke: INK });
  const beside = sketch.kind === "sentence" ? { x: x + 10, y: y + 4 } : { x, y: y - 7, "text-anchor": "middle" };
  shape(svg, "text", { ...beside, ...halo, "stroke-width": 3, "font-size": sketch.kind === "sentence" ? 12 : 9 }, label);
}

// `marks` has a share of the colour scale for each item: the sketch's `items`, or else its edges.
function draw(sketch, marks, description, least = [230, 170]) {
  const svg = shape(null, "svg", { role: "img", "aria-label": description, class: sketch.kind });
  if (sketch.kind === "bars") {
    drawBars(svg, sketch, marks);
    return svg;
  }
  const at = (node) => sketch.xy.slice(2 * node, 2 * node + 2), edges = [];
  for (let i = 0; i < sketch.edges.length; i += 3) edges.push(sketch.edges.slice(i, i + 3));
  const [[left, width], [top, height]] = [0, 1].map((axis) => {
    const values = sketch.xy.filter((_, i) => i % 2 === axis), low = Math.min(...values), high = Math.max(...values);
    const size = Math.max(high - low + 48, sketch.kind === "sentence" ? 280 * (1 - axis) : least[axis]);
    return [(low + high - size) / 2, size];
  });
  svg.setAttribute("viewBox", `${left} ${top} ${width} ${height}`);
  const order = marks.map((_, i) => i).sort((a, b) => marks[a].marked - marks[b].marked || Math.abs(marks[a].share) - Math.abs(marks[b].share));
  for (const item of order) {
    const { share, marked, hint } = marks[item], [u, v] = sketch.items ? [sketch.items[item]] : edges[item];
    const d = sketch.items ? `M${at(u)}h0` : route(sketch, at(u), at(v));
    const size = sketch.items ? 25 : sketch.directed || sketch.kind !== "molecule" ? 6 : 11;
    const line = { d, fill: "none", "stroke-linecap": "round" };
    if (marked) shape(svg, "path", { ...line, stroke: "#f2b705", "stroke-width": size + 7, class: "marked" });
    const made = shape(svg, "path", { ...line, stroke: colour(share), "stroke-width": size, class: "item" });
    if (hint) shape(made, "title", {}, hint);
  }
  const plain = shape(svg, "g", { "pointer-events": "none" });
  for (const [u, v, count] of edges) drawLines(plain, sketch, at(u), at(v), count);
  sketch.labels.forEach((_, node) => drawNode(plain, sketch, node, at(node)));
  return svg;
}

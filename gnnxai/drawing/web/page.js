// The page's texts and controls, from the content that core/exports/page.py writes.

const $ = (id) => document.getElementById(id);
const page = JSON.parse($("content").textContent), [THING, ITEM] = page.words;
const CARDS_AT_ONCE = 32, PIECES_AT_FIRST = 8, AGREED = 2 / 3;

function add(parent, tag, text, className) {
  const made = parent.appendChild(document.createElement(tag));
  if (text !== undefined) made.textContent = text;
  if (className) made.className = className;
  return made;
}

const known = (value) => value !== null && value !== undefined;
const number = (value) => (known(value) ? String(Number(value.toPrecision(Math.abs(value) < 1000 ? 3 : 6))).replace("-", "−") : "undefined");
const signed = (value) => (value > 0 ? "+" : "") + number(value);
const percent = (share) => (known(share) ? `${Math.round(100 * share)}%` : "undefined");
const counted = (count, word) => `${count.toLocaleString("en")} ${word}${count === 1 ? "" : "s"}`;
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function className(n) {
  const name = page.classes[n] ?? String(n);
  return isNaN(name) ? name : `class ${name}`;
}

// A long one opens on a click, so that a phone's first screen has room for more.
function showWarning(text) {
  if (text.length < 200) return void add($("warnings"), "li", text);
  const details = add(add($("warnings"), "li"), "details"), cut = text.lastIndexOf(" ", 120);
  add(details, "summary", `${text.slice(0, cut)} …`);
  details.append(text.slice(cut));
}

function showQuality() {
  const names = [...new Set(page.quality.flatMap((row) => Object.keys(row.measures)))];
  const pair = (values) => (values ? `${number(values[0])} (${number(values[1])})` : "");
  if (!page.quality.length) {
    $("quality-note").textContent = "There are no labels, so the model's quality is not known.";
    return "";
  }
  const head = add($("quality"), "tr");
  for (const name of ["Task", "On", "Count", ...names, "Clearly better than trivial"]) add(head, "th", name);
  for (const row of page.quality) {
    const line = add($("quality"), "tr"), cells = names.map((name) => pair(row.measures[name]));
    for (const text of [row.task, row.on, row.count, ...cells, row.better ? "yes" : known(row.better) ? "no" : "not known: one class"]) add(line, "td", text);
  }
  const guess = page.regression ? "the mean" : "the majority class";
  $("quality-note").textContent = `In brackets is the trivial predictor, which always answers ${guess}.`;
  const { on, count, measures } = page.quality[0];
  const shown = Object.entries(measures).slice(0, page.regression ? 1 : 2);
  const words = shown.map(([name, [ours]]) => `${name} ${number(ours)}`);
  const trivial = shown.map(([, values]) => number(values[1]));
  return `The model, on ${on} (${count}): ${words.join(", ")}. Always answering ${guess} gives ${trivial.join(" and ")}.`;
}

function direction(piece) {
  if (piece.low <= 0 && piece.high >= 0) return "no clear effect";
  if (page.regression) return piece.mean > 0 ? "raises it" : "lowers it";
  return `towards ${className(page.outputs === 2 && piece.mean < 0 ? 0 : piece.column)}`;
}

function interval(piece, widest) {
  const svg = shape(null, "svg", { viewBox: "-130 0 260 14", "aria-hidden": true }), x = (value) => (125 * value) / widest;
  const bar = { x: Math.min(0, x(piece.mean)), y: 2, width: Math.abs(x(piece.mean)), height: 10 };
  shape(svg, "rect", { x: -125, y: 2, width: 250, height: 10, fill: "#f3f3f3" });
  shape(svg, "rect", { ...bar, fill: colour(0.75 * Math.sign(piece.mean)) });
  shape(svg, "path", { d: `M0 0V14M${x(piece.low)} 4v6m0 -3H${x(piece.high)}m0 -3v6`, stroke: INK, fill: "none" });
  return svg;
}

function showPieces(all) {
  const pieces = [...page.overview[$("kind").value]], assured = (piece) => Math.max(piece.low, -piece.high);
  if ($("order").value === "each") pieces.sort((a, b) => assured(b) - assured(a));
  const shown = all ? pieces : pieces.slice(0, PIECES_AT_FIRST);
  const widest = Math.max(1e-12, ...shown.flatMap((piece) => [-piece.low, piece.high]));
  $("pieces").replaceChildren();
  if (!pieces.length) add($("pieces"), "p", `None occurs in ${page.overview.fewest} molecules.`);
  shown.forEach((piece, place) => {
    const box = add($("pieces"), "article", undefined, "piece");
    add(box, "h3", `${place + 1}. ${piece.name}: ${direction(piece)}`);
    add(box, "p", `${signed(piece.mean)} (${number(piece.low)} to ${number(piece.high)})`);
    add(box, "p", `in ${counted(piece.count, "molecule")}`, "note");
    box.append(interval(piece, widest));
    const examples = add(box, "div", undefined, "examples");
    for (const { name, sketch } of piece.examples) {
      const figure = add(examples, "figure"), mark = { share: 0.35 * Math.sign(piece.mean), marked: false };
      figure.append(draw(sketch, sketch.items.map(() => mark), `${piece.name} in ${name}`, [150, 110]));
      add(figure, "figcaption", name);
    }
  });
  $("more-pieces").textContent = `Show ${pieces.length - shown.length} more`;
  $("more-pieces").hidden = shown.length === pieces.length;
}

function showOverview() {
  $("overview").hidden = $("to-overview").hidden = !page.overview;
  if (!page.overview) return;
  const what = page.regression ? "the prediction" : `the probability of ${page.outputs === 2 ? className(1) : "the class named"}`;
  $("overview-note").textContent = `What one piece adds to ${what}, found by deleting it: the mean over those of ` +
    `${counted(page.overview.molecules, "molecule")} that have it, with its 95% interval. ` +
    "This describes one trained model, and need not be true of the chemistry.";
  $("kind").onchange = $("order").onchange = () => showPieces(false);
  $("more-pieces").onclick = () => showPieces(true);
  showPieces(false);
}

const tolerance = page.quality[0]?.measures.RMSE?.[0] ?? Infinity;
const judged = (card) => known(card.label) && known(card.answer);
const error = (card) => (!judged(card) ? null : page.regression ? Math.abs(card.answer - card.label) : card.confidence * (card.answer === card.label ? -1 : 1));
const isWrong = (card) => judged(card) && error(card) > (page.regression ? tolerance : 0);
const change = (card) => (known(card.after) && card.marked ? Math.abs(card.after - card.before) : null);
const size = (card) => (!known(card.answer) ? null : page.regression ? card.answer : card.answer + (card.answer ? card.confidence : 1 - card.confidence));
const SORTS = {
  "order in the data": (card) => card.id,
  name: (card) => card.name,
  "highest prediction": (card) => size(card) && -size(card),
  "lowest prediction": size,
  "largest error": (card) => error(card) && -error(card),
  "largest change on deletion": (card) => change(card) && -change(card),
  "least agreement of seeds": (card) => card.agreement,
};

function predictionText(card) {
  const name = page.regression ? number : className;
  const said = !known(card.answer) ? [] : [`Predicted ${name(card.answer)}` + (page.regression ? "" : ` (${percent(card.confidence)})`)];
  if (known(card.label)) said.push(`label ${name(card.label)}` + (isWrong(card) ? (page.regression ? ", far off" : ", wrong") : ""));
  if (!page.regression && card.explained !== card.answer) said.push(`explained: ${className(card.explained)}`);
  return said.join("; ");
}

function seedsText(card) {
  if (page.seeds === 1) return "One seed, so agreement is not checked.";
  if (page.deterministic) return "Seeds agree: all give the same scores.";
  return `Seeds ${card.agreement >= AGREED ? "agree" : "disagree"}: two share ${percent(card.agreement)} of the marked ${ITEM}s.`;
}

function deletionText(card) {
  const start = `Deleting the ${counted(card.marked, `marked ${ITEM}`)}`;
  if (!known(card.after)) return `${start} gives no defined prediction.`;
  if (page.regression) {
    const moved = (value) => (known(value) ? signed(value - card.before) : "undefined");
    return `${start} changes it by ${moved(card.after)} (as many at random: ${moved(card.chance)}).`;
  }
  const outcome = card.then === card.answer ? "keeps the prediction" : `changes the prediction to ${className(card.then)}`;
  return `${start} ${outcome}: ${className(card.explained)} goes from ${percent(card.before)} to ${percent(card.after)} (at random: ${percent(card.chance)}).`;
}

const hasSigns = page.cards.some((card) => card.score.some((score) => score < 0));
const scales = {};
let matching = [];

// One scale for all instances, so that a weak explanation looks weak. It ends at the 98th percentile.
function scaleOf(key) {
  const sizes = Float64Array.from(page.cards.flatMap((card) => card[key]), Math.abs).sort();
  const end = sizes[Math.ceil(0.98 * (sizes.length - 1))] || sizes.at(-1) || 1;
  return key === "score" && page.mask ? 1 : end;
}

function showCard(card) {
  const box = add($("cards"), "article", undefined, isWrong(card) ? "card wrong" : "card"), key = $("colour").value;
  add(box, "span", `#${card.id}`, "id note");
  add(box, "h3", card.name.length > 120 ? `${card.name.slice(0, 119)}…` : card.name).title = card.smiles ?? "";
  add(box, "p", predictionText(card));
  if (card.caution) add(box, "p", `Caution: ${card.caution}.`, "caution");
  const marks = card.score.map((score, i) => ({
    share: Math.max(-1, Math.min(1, card[key][i] / scales[key])),
    rank: card.rank[i],
    marked: card.rank[i] < card.marked,
    hint: `rank ${card.rank[i] + 1}, score ${number(score)}` + (card.effect ? `, effect ${signed(card.effect[i])}` : ""),
  }));
  box.append(draw(card.sketch, marks, card.name));
  if (!card.items) return void add(box, "p", `It has no ${ITEM} to explain.`, "note");
  if (marks.length < card.items) add(box, "p", `The best ${marks.length} of ${counted(card.items, ITEM)}.`, "note");
  if (page.mask && Math.max(...card.score) < 0.02) add(box, "p", "The mask is empty, so its marks are unreliable.", "caution");
  add(box, "p", seedsText(card), "seeds");
  if (!page.unchecked) add(box, "p", deletionText(card), "deletion");
}

function showMore() {
  const start = $("cards").children.length;
  matching.slice(start, start + CARDS_AT_ONCE).forEach(showCard);
  $("more").hidden = $("cards").children.length === matching.length;
}

function showLegend() {
  const key = $("colour").value, end = (scales[key] ??= scaleOf(key)), twoSided = key === "effect" || page.signed || hasSigns;
  const ends = page.regression ? ["lowers the prediction", "raises it"] : ["against the explained class", "for it"];
  const [low, high] = key === "effect" || page.signed ? ends : twoSided ? ["negative score", "positive score"] : ["matters little", "matters much"];
  $("legend-low").textContent = `${low} ${twoSided ? number(-end) : 0}`;
  $("legend-high").textContent = `${twoSided ? signed(end) : number(end)} ${high}`;
  $("legend-bar").style.background = `linear-gradient(to right, ${(twoSided ? [-1, 0, 1] : [0, 1]).map(colour)})`;
  const meaning = key === "effect" ? `Colour is what each ${ITEM} adds, found by deleting it alone.` : `Colour is the mean score over ${counted(page.seeds, "seed")}.`;
  const marked = ITEM === "feature" ? "Bold" : "A yellow outline";
  $("legend-note").textContent = `${marked} marks the ${ITEM}s that ${page.method} ranks highest. ${meaning}` +
    (page.unchecked ? ` Deletion is not checked: ${page.unchecked}` : "");
}

function showCards() {
  const text = $("search").value.trim(), wanted = folded(text), key = SORTS[$("sort").value];
  const found = (card) => folded(card.name).includes(wanted) || card.smiles === text;
  const names = new Intl.Collator("en", { numeric: true });
  matching = page.cards.filter((card) => found(card) && (!$("wrong").checked || isWrong(card))).sort((a, b) => {
    const [x, y] = [key(a), key(b)];
    return known(y) - known(x) || (typeof x === "string" ? names.compare(x, y) : x - y);
  });
  const rest = page.total > page.cards.length ? ` The page holds only the first ${page.cards.length.toLocaleString("en")} of ${page.total.toLocaleString("en")}.` : "";
  $("count").textContent = `${matching.length.toLocaleString("en")} of ${counted(page.cards.length, THING)}.${rest}`;
  showLegend();
  $("cards").replaceChildren();
  showMore();
}

$("title").textContent = page.title;
$("lead").textContent = showQuality();
$("summary").textContent = page.summary;
page.warnings.forEach(showWarning);
$("instances-title").textContent = $("to-instances").textContent = `Each ${THING}`;
for (const [name, key] of Object.entries(SORTS)) if (page.cards.some((card) => known(key(card)))) add($("sort"), "option", name);
add($("colour"), "option", "the explainer's score").value = "score";
if (!page.unchecked) add($("colour"), "option", `the effect of each ${ITEM}`).value = "effect";
if (!page.unchecked && !page.signed) $("colour").value = "effect";
$("wrong-text").textContent = page.regression && tolerance < Infinity ? `Only wrong predictions (off by over ${number(tolerance)})` : "Only wrong predictions";
$("wrong").disabled = !page.cards.some(judged);
for (const id of ["search", "sort", "colour", "wrong"]) $(id).oninput = showCards;
$("more").onclick = showMore;
new IntersectionObserver(([entry]) => entry.isIntersecting && showMore()).observe($("more"));
showOverview();
showCards();

"use strict";
const form = document.getElementById("calculator");
const card = JSON.parse(form.dataset.card);
const short = (x) => String(Number(x.toPrecision(6)));
const percent = (share) => `${Number((100 * share).toPrecision(3))}%`;

function lookUp(block, field) {
  const typed = block.knots.length ? field.valueAsNumber : NaN;
  if (Number.isNaN(typed)) {
    const choice = block.choices[block.knots.length ? 0 : field.selectedIndex];
    return { ...choice, points: block.points[choice.band] || card.starts.map(() => 0) };
  }
  const passed = block.knots.filter((knot) => knot <= typed).length;
  const [low, high] = [Math.max(passed - 1, 0), Math.min(passed, block.knots.length - 1)];
  const part = high > low ? (typed - block.knots[low]) / (block.knots[high] - block.knots[low]) : 0;
  const points = block.points[low][0] + part * (block.points[high][0] - block.points[low][0]);
  return { band: -1, points: [points], reason: block.stretches[passed] };
}

function probabilities(totals, scale) {
  if (scale.kind === "risks") return scale.shares[scale.totals.filter((t) => t <= totals[0] + 1e-9).length];
  if (scale.kind === "score") {
    const { pdo, base_score, base_odds } = scale.scaling;
    const risk = 1 / (1 + base_odds * 2 ** ((totals[0] - base_score) / pdo));
    return card.classes.map((_, k) => (k === scale.positive ? risk : 1 - risk));
  }
  const weights = totals.map((t) => scale.odds[Math.min(Math.max(...totals) - t, scale.odds.length - 1)]);
  return weights.map((weight) => weight / weights.reduce((a, b) => a + b));
}

function answer(totals, scale) {
  if (scale.kind === "amount") {
    const amount = scale.percent ? scale.base * (1 + scale.percent / 100) ** totals[0] : scale.base + totals[0];
    return ["", short(scale.never_negative ? Math.max(amount, 0) : amount)];
  }
  const shares = probabilities(totals, scale);
  const positive = card.threshold ? card.classes.indexOf(card.positive) : -1;
  const others = card.classes.map((_, k) => k).filter((k) => k !== positive);
  others.sort((a, b) => shares[b] - shares[a] || card.priors[b] - card.priors[a]);
  const chosen = shares[positive] >= card.threshold ? positive : others[0];
  return [card.shown.map((k) => `${card.classes[k]} ${percent(shares[k])}`).join(", "), card.classes[chosen]];
}

function update() {
  const lookUps = card.blocks.map((block, n) => lookUp(block, form.elements[`block${n}`]));
  const holds = (line) => line.bands.every(([n, band]) => lookUps[n].band === band);
  const lines = card.lines.map((line) => (holds(line) ? line : { points: card.starts.map(() => 0) }));
  const totals = card.starts.map((start, k) => [...lookUps, ...lines].reduce((sum, x) => sum + x.points[k], start));
  const named = (points) => points.map((p, k) => (points.length > 1 ? `${card.classes[k]} ` : "") + short(p)).join(", ");
  lookUps.forEach((found, n) => (form.elements[`points${n}`].value = named(found.points)));
  lines.forEach((line, n) => (form.elements[`line${n}`].value = named(line.points)));
  if (form.elements.start) form.elements.start.value = named(card.starts);
  form.elements.total.value = named(totals);
  [form.elements.risk.value, form.elements.prediction.value] = answer(totals, card.scale);
  const reasons = lookUps
    .map((found, n) => ({ text: found.reason, excess: card.worse * (found.points[0] - card.blocks[n].baseline) }))
    .filter((found) => found.excess > 1e-6)
    .sort((a, b) => b.excess - a.excess)
    .slice(0, card.reasons);
  const items = reasons.map((found) => Object.assign(document.createElement("li"), { textContent: found.text }));
  document.getElementById("reasons").replaceChildren(...items);
}

form.addEventListener("input", update);
// After Back or Forward, a browser may put old inputs back without an input event.
window.addEventListener("pageshow", () => setTimeout(update));
form.addEventListener("submit", (event) => event.preventDefault());
form.parentElement.hidden = false;
update();

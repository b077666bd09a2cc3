// Adds up a patient's terms, and looks the answer up. report/bedside/calculator.py writes the data.
"use strict";

const model = JSON.parse(one("#calculator").textContent);
const [SOUND, QUERIED, DOUBTFUL] = [0, 1, 2];
const sum = (values) => values.reduce((total, value) => total + value, 0);
const clip = (value, [least, most]) => Math.min(Math.max(value, least), most);
const bandOf = (edges, value) => edges.filter((edge) => edge <= value).length;
const settled = (value) => Math.round(value * 1e9) / 1e9;
const largest = (labels, values) => labels.reduce((best, label) => (values[label] > values[best] ? label : best));
const LINKS = {
  logit: [(p) => Math.log(p / (1 - p)), (z) => 1 / (1 + Math.exp(-z))],
  cloglog: [(p) => Math.log(-Math.log1p(-p)), (z) => -Math.expm1(-Math.exp(z))],
};

// A field's value, its state, and its mark.
function read(field, typed) {
  const fault = (text) => ({ kind: "fault", text });
  if (field.isCategory) return typed ? { value: typed, state: SOUND } : fault(field.asking);
  const [, number, unit] = typed.trim().match(/^([+-]?(?:\d+[.,]?\d*|[.,]\d+))\s*(.*)$/) ?? [];
  if (!number || (unit && unit.toLowerCase() !== field.unit?.toLowerCase())) return fault(field.asking);
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(number)) return fault("Write it with no mark for thousands, or with a point for decimals.");
  const value = Number(number.replace(",", "."));
  if (field.isLogged && value <= 0) return fault("Enter a number above 0.");
  const objection = field.objections.find(({ within, among }) =>
    among ? !among.some((known) => Math.abs(known - value) < 1e-7) : clip(value, within) !== value,
  );
  const passed = field.held.find(([limit], end) => (end ? value > limit : value < limit));
  const text = [passed?.[1], objection?.text].filter(Boolean).join(" ");
  const held = passed?.[0] ?? value;
  const input = field.isLogged ? Math.log(held) : held;
  return { value, input, state: objection?.state ?? SOUND, text, kind: objection ? "doubt" : text && "note" };
}

function linearPredictors(patient) {
  const factor = ({ name, level, cubes }) => {
    const { value, input } = patient.get(name);
    if (level !== null) return Number(value === level);
    return cubes ? sum(cubes.map(([knot, weight]) => weight * Math.max(input - knot, 0) ** 3)) : input;
  };
  const terms = [1, ...model.terms.map((factors) => factors.map(factor).reduce((a, b) => a * b))];
  return model.coefficients.map((row) => sum(row.map((coefficient, term) => coefficient * terms[term])));
}

function mapped(risk, steps) {
  return steps.reduce((p, { link, within, intercept, slope, bends }) => {
    const [forward, back] = LINKS[link];
    const z = forward(clip(p, within));
    return back(intercept + slope * z + sum(bends.map(([knot, rise]) => rise * Math.max(z - knot, 0))));
  }, risk);
}

function viewAt(output, state, weightBand = 0) {
  const [, parts] = model.views[state][bandOf(model.edges, output)].findLast(([first]) => first <= weightBand);
  return Object.fromEntries(Object.entries(parts).map(([key, part]) => [key, model.parts[part]]));
}

// The cumulative incidence of the event at each step of time.
function riskCurve(logHazards) {
  const { hazards } = model.time;
  const ratios = logHazards.map((logHazard) => Math.exp(settled(logHazard)));
  let [risk, free] = [0, 1];
  return hazards[0].map((_, step) => {
    const rises = hazards.map((own, cause) => (own[step] - (own[step - 1] ?? 0)) * ratios[cause]);
    const leaving = -free * Math.expm1(-sum(rises));
    free -= leaving;
    return (risk += leaving && (leaving * rises[0]) / sum(rises));
  });
}

function ofTime(logHazards, state, patient) {
  const { censoring, toChance, updates, sooner, soonerIs, percents } = model.time;
  const risk = riskCurve(logHazards).at(-1);
  const effects = censoring?.terms.map(({ name, level, weights: [centre, spread, linear, squared] }) => {
    const given = name === null ? mapped(risk, toChance.slice(0, updates)) : patient.get(name).value;
    const z = clip(((level === null ? given : Number(given === level)) - centre) / spread, [-censoring.farthest, censoring.farthest]);
    return z * (linear + squared * z);
  });
  const view = viewAt(risk, state, censoring?.bands[bandOf(censoring.edges, sum(effects) - censoring.offset)]);
  if (!sooner.length || state === DOUBTFUL) return view;
  // The earlier chances lie on the curve that ends at the chance.
  const curveAt = (logHazard) => riskCurve([logHazard, ...logHazards.slice(1)]);
  let [low, high] = [-40, 40];
  while (high - low > 1e-9) {
    if (curveAt((low + high) / 2).at(-1) < mapped(risk, toChance)) low = (low + high) / 2;
    else high = (low + high) / 2;
  }
  const parts = sooner.map(([step, by]) => {
    const percent = Math.round(100 * curveAt(low)[step]);
    return `${percent > view.chance.places[1] ? view.chance.text : percents[percent]} ${by}`;
  });
  return { ...view, sentence: `${view.sentence} ${soonerIs} ${parts.join("; ")}.` };
}

function ofClasses(sums, state) {
  const labels = sums.map((_, label) => label);
  const odds = sums.map((value) => Math.exp(value - Math.max(...sums)));
  const isEvent = (label) => model.events.includes(label);
  const [events, others] = [model.events, labels.filter((label) => !isEvent(label))];
  const total = (group, values = odds) => sum(group.map((label) => values[label]));
  const output = Math.log(total(events) / total(others));
  const view = viewAt(output, state);
  if (!model.several || state === DOUBTFUL) return view;

  const { names, weights, toChance, percents, sides, bands, phrases } = model.several;
  const [side, banded] = bands[bandOf(model.edges, output)];
  const { cuts, keepsEvent, endings, reviewed } = sides[side];
  const chance = mapped(total(events) / total(labels), toChance);
  const shares = odds.map((value, label) => value * (weights?.[label] ?? 1));
  const chances = shares.map((share, label) =>
    isEvent(label) ? (chance * share) / total(events, shares) : ((1 - chance) * share) / total(others, shares),
  );
  const likeliest = largest(labels, chances);
  const against = (label) => Math.log(total(labels.filter((other) => other !== label)) / odds[label]);
  const passing = labels.filter((label) => against(label) < cuts[label]);
  const kept = new Set([...(passing.length ? passing : labels), largest(labels, odds), likeliest]);
  kept.add(largest(chance >= 0.5 ? events : others, shares));
  if (keepsEvent && !events.some((label) => kept.has(label))) kept.add(largest(events, odds));
  if (state === QUERIED) events.forEach((label) => kept.add(label));
  const denies = (call, label) => call === (isEvent(label) ? "rule_out" : "rule_in");
  const call = denies(banded, likeliest) || (state === QUERIED && banded === "rule_out") ? "review" : banded;

  const row = (label) => {
    if (events.length === 1 && isEvent(label)) return [names[label], view.chance.places[1], view.chance.text];
    return [names[label], Math.round(100 * chances[label]), percents[Math.round(100 * chances[label])]];
  };
  const named = (label) => `${row(label)[0]}, ${row(label)[2]}`;
  const inOrder = labels.toSorted((a, b) => (b === likeliest) - (a === likeliest) || row(b)[1] - row(a)[1]);
  const rest = inOrder.filter((label) => label !== likeliest && kept.has(label) && !denies(call, label));
  const sentence = [
    state === QUERIED && phrases[0],
    `${phrases[1]} ${named(likeliest)}.`,
    rest.length && `${phrases[2]} ${rest.map(named).join("; ")}.`,
    endings[call],
  ];
  const facts = call === "review" ? reviewed : view.facts;
  return { ...view, facts, sentence: sentence.filter(Boolean).join(" "), classes: inOrder.map(row) };
}

// To two digits of the margin, rounded outwards.
function ofNumber(prediction, state) {
  const view = viewAt(prediction, state);
  if (state === DOUBTFUL) return view;
  const [margin, pieces] = model.number.bands[bandOf(model.edges, prediction)];
  const power = Math.floor(Math.log10(margin || Math.abs(prediction) / 10 || 1)) - 1;
  const [low, middle, high] = [-margin, 0, margin].map((shift) => (prediction + shift) / 10 ** power);
  const digits = Math.max(0, -power);
  const figures = [Math.round(middle), Math.floor(low + 1e-9), Math.ceil(high - 1e-9)].map((steps) =>
    (steps * 10 ** power + 0).toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits }),
  );
  const sentence = pieces.reduce((text, piece, number) => text + figures[number - 1] + piece);
  return { ...view, sentence: state === QUERIED ? `${model.number.queried} ${sentence}` : sentence };
}

function answerFor(typed) {
  const patient = new Map(model.fields.map((field) => [field.name, read(field, typed[field.name])]));
  const marks = [...patient].map(([field, { kind, text }]) => ({ field, kind, text }));
  if (marks.some(({ kind }) => kind === "fault")) return { marks, state: model.mend };
  const state = Math.max(...[...patient.values()].map((value) => value.state));
  const sums = linearPredictors(patient);
  const view = model.time ? ofTime(sums, state, patient) : model.number ? ofNumber(sums[0], state) : ofClasses(sums, state);
  return { marks, state: "", view };
}

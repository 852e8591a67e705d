// Generators, their states and granted ranges, and pools.
const PICTURE_REQUESTS = 5;
const PICTURE_SEEDS = 12;
const PICTURE_NEIGHBOURS = 6; // other generators that held the same seed
const PICTURE_STEPS = 500; // grants narrower than one of these merge with their neighbours

let chosen; // the name of the generator whose states are shown
let pictured; // its last record when they were loaded, and their table

const generators = subjectTable("generators", ["Name", "#Seed", "#Offset", "#States", ""], (g) => {
  const choose = link(fullName(g), () => showGenerator(fullName(g)));
  return element("tr", { ariaCurrent: fullName(g) === chosen },
    cell(choose), numberCell(g.seed), numberCell(grouped(g.offset)), numberCell(g.states), cell(marks(g)));
});

// A generator's newest grants, oldest first. Offsets and engine draws are pictured apart.
async function grantsOf(name) {
  const grants = [];
  let page = { next: NEWEST, more: true };
  for (let i = 0; i < PICTURE_REQUESTS && page.more; i++) {
    page = await get("records", { generator: name, before: page.next, limit: 1000 });
    for (const r of page.records.filter((r) => /grant|random64/.test(r.kind))) {
      const start = BigInt(r.offset ?? r.draws);
      grants.push({ ...r, start, end: start + BigInt(r.increment ?? r.count), seed32: BigInt.asUintN(32, BigInt(r.seed)),
        unit: r.kind === "grant" ? "offsets" : "engine draws", holder: name });
    }
  }
  return { grants: grants.reverse(), isPartial: page.more };
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return groups;
}

function laneRanges(grants, place) {
  const ranges = [];
  for (const g of grants) {
    const last = ranges.at(-1);
    const joins = last?.end === g.start && last.reuse === g.reuse && place(g.end) - place(last.start) < 1 / PICTURE_STEPS;
    if (joins) Object.assign(last, { end: g.end, key: undefined, keys: undefined, record: `${last.first} to ${g.record}` });
    else ranges.push({ ...g, first: g.record });
  }
  return ranges.map((r, i) => ({
    from: place(r.start), to: place(r.end), style: r.reuse ? "reuse" : i % 2 ? "odd" : "",
    title: visible(`[${r.start}, ${r.end}), record ${r.record}${r.key ? `, key ${r.key}` : r.keys ? `, ${r.keys.length} keys from ${r.keys[0]} to ${r.keys.at(-1)}` : ""}`),
  }));
}

function seedPicture(own, grants) {
  const low = grants.reduce((least, g) => (g.start < least ? g.start : least), own.start);
  const high = grants.reduce((most, g) => (g.end > most ? g.end : most), own.end);
  const place = (position) => Number(position - low) / Number(high - low);
  const lane = (label, content) => element("div", { className: "lane" }, element("span", { title: label }, label), content);
  const labelOf = (g) => `${g.holder === own.holder ? "" : `${g.holder}, `}state ${g.state_index}`;
  // Going back over a state's own numbers would hide the first pass, so reuse has a lane of its own.
  const lanes = [...groupBy(grants, (g) => `${g.holder} ${g.state_index} ${!!g.reuse}`).values()];
  return element("div", { className: "seed" },
    element("h3", {}, "Seed ", element("code", {}, own.seed), soft(`, ${own.unit}`)),
    lanes.map((part) => lane(labelOf(part[0]), track(laneRanges(part, place)))),
    lane("", element("div", { className: "axis" }, element("span", {}, grouped(low)), element("span", {}, grouped(high)))),
    [...new Set(grants.map((g) => g.reuse).filter(Boolean))].map((reason) =>
      element("p", { className: "reason" }, "Declared reuse: ", quoted(reason))));
}

async function pictures(name) {
  const { grants, isPartial } = await grantsOf(name);
  const seedOf = (g) => `${g.seed32} ${g.unit}`;
  const seeds = [...groupBy(grants, seedOf).values()].reverse();
  const shown = seeds.slice(0, PICTURE_SEEDS);
  const answers = await Promise.all(shown.map(([first]) => get("whois", { seed: first.seed })));
  const holders = answers.flatMap((answer) => answer.holders).filter((h) => h.record.device);
  const neighbours = [...new Set(holders.map((h) => fullName(h.record)))].filter((other) => other !== name);
  const theirs = await Promise.all(neighbours.slice(0, PICTURE_NEIGHBOURS).map(grantsOf));
  const all = groupBy([...grants, ...theirs.flatMap((other) => other.grants)], seedOf);
  const isCut = isPartial || theirs.some((other) => other.isPartial) || seeds.length > shown.length ||
    neighbours.length > theirs.length;
  return [...shown.map(([first]) => seedPicture(first, all.get(seedOf(first)))),
    element("p", { className: "soft" }, isCut ? "Only the newest grants are pictured." : grants.length ? "" : "No grants yet.")];
}

const lastRecordOf = async (name) => (await get("records", { generator: name, before: NEWEST, limit: 1 })).records[0].record;

async function showGenerator(name) {
  chosen = name;
  for (const row of $("#generators tbody").rows) row.ariaCurrent = row.cells[0].textContent === name;
  const path = `generators/${name}`, last = await lastRecordOf(name);
  const [g, drawn] = await Promise.all([get(path), pictures(name)]);
  const states = element("div", {}, element("div", { className: "bar", hidden: true }));
  const stateTable = pagedTable(states, ["#State", "#Seed", "#Offset", "#Engine draws", ""], async (first = 0) => {
    const indices = Array.from({ length: Math.min(10, g.states - first) }, (_, i) => first + i);
    const rows = await Promise.all(indices.map(async (i) => {
      const state = await get(`${path}/states/${i}`);
      return element("tr", {}, numberCell(i), numberCell(state.seed), numberCell(grouped(state.offset)),
        numberCell(state.draws ? grouped(state.draws) : "unknown"), cell(i === g.state_index && tag("current")));
    }));
    return { rows, next: first + rows.length < g.states ? first + rows.length : undefined };
  });
  await stateTable.start();
  if (chosen !== name) return;
  pictured = { last, stateTable };
  const key = (style) => element("span", { className: `range key ${style}` });
  $("#generator").replaceChildren(
    element("div", { className: "bar" }, element("h2", {}, name), soft(key(""), "granted", key("reuse"), "reuse")),
    states, ...drawn);
}

async function refreshGenerators() {
  await generators.refresh();
  chosen ??= $("#generators tbody button")?.textContent;
  if (!chosen) $("#generator").replaceChildren(soft("A generator's states and granted ranges appear here."));
  else if (!pictured || (pictured.stateTable.isAtStart() && pictured.last !== await lastRecordOf(chosen))) await showGenerator(chosen);
}

const pools = subjectTable("pools", ["Name", "#From", "#Below", "#Issued", "#Left", ""], (pool) =>
  element("tr", {}, cell(pool.name), [pool.low, pool.high, pool.position, pool.size - pool.position].map((n) => numberCell(grouped(n))),
    cell(marks(pool))));

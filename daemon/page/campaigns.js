// Plans and claims with their progress, and the items of the one that is open.
const MOST_CAMPAIGNS = 1000;
const SCAN_REQUESTS = 20; // of items that may all be passed over, before the table asks whether to go on

const progressBar = ({ items, done, failed }) => track([
  { from: 0, to: done / items, title: `${grouped(done)} done` },
  { from: done / items, to: (done + failed) / items, style: "failed", title: `${grouped(failed)} failed` },
].filter((range) => range.to > range.from));

const progressCells = (counts) => [
  cell(progressBar(counts)),
  numberCell(`${grouped(counts.done)} of ${grouped(counts.items)}`),
  element("td", { className: counts.failed ? "number bad" : "number" }, grouped(counts.failed)),
];

const remarks = (counts) => [
  counts.conflicts ? tag(counted(counts.conflicts, "conflict"), "warn") : "",
  counts.rerolled ? tag(`${grouped(counts.rerolled)} rerolled`, "warn") : "",
];

// ---- The lists ----

const planRows = element("tbody"), claimRows = element("tbody");
$("#plans").append(table(["Plan", "Progress", "#Done", "#Failed", "?Last change (UTC)"], planRows));
$("#claims").append(table(["Claims", "Progress", "#Done", "#Failed", "?Last change (UTC)"], claimRows));

const campaignRow = (name, choice, counts) => element("tr", {},
  element("td", { className: "name" }, link(name, choice), " ", remarks(counts)), progressCells(counts),
  element("td", { className: "optional" }, moment(counts.time)));

let campaignLimit = PAGE_ROWS, latestCampaigns;

async function showCampaigns() {
  const mine = latestCampaigns = {};
  const { totals, plans, claims, note } = await get("campaigns", { prefix: $("#campaigns-prefix").value.trim(), limit: campaignLimit })
    .catch(refusalAs({ plans: [], claims: [] }));
  if (mine !== latestCampaigns) return;
  const tile = (count, label, isBad) => element("div", { className: isBad && count ? "bad" : "" }, element("b", {}, grouped(count)), label);
  fill($("#totals"), !totals ? [] : [tile(totals.plans, "plans"), tile(totals.claims, "claims"), tile(totals.items, "items"),
    tile(totals.done, "done"), tile(totals.failed, "failed", true), tile(totals.items - totals.done - totals.failed, "pending")]);
  fill(planRows, plans.map((plan) => campaignRow(plan.name, () => openPlan(plan.name), plan)));
  fill(claimRows, claims.map((group) => campaignRow(`${group.prefix}\u2026`, () => openClaims(group.prefix), group)));
  $("#plans").hidden = !plans.length;
  $("#claims").hidden = !claims.length;
  const isCut = totals && (totals.plans > plans.length || totals.claims > claims.reduce((sum, group) => sum + group.items, 0));
  $("#more-campaigns").hidden = !isCut || campaignLimit === MOST_CAMPAIGNS;
  $("#campaigns-note").textContent = note ?? (isCut ? "These changed last. Type the start of a name to find another."
    : plans.length || claims.length ? "" : "No plans or claims.");
}

whenTyped($("#campaigns-prefix"), showCampaigns);
$("#more-campaigns").onclick = guarded(() => {
  campaignLimit = Math.min(4 * campaignLimit, MOST_CAMPAIGNS);
  return showCampaigns();
});

// ---- The claims of one group ----

let openPrefix;

const members = pagedTable($("#group"), ["Name", "Progress", "#Done", "#Failed"], async (after) => {
  const page = await get("plans", { prefix: openPrefix, progress: true, after, limit: PAGE_ROWS });
  return { next: page.next, rows: page.plans.map((plan) =>
    element("tr", {}, element("td", { className: "name" }, link(plan.name, () => openPlan(plan.name)), " ", remarks(plan)), progressCells(plan))) };
});

async function openClaims(prefix) {
  openPrefix = prefix;
  await members.start();
  $("#group h2").textContent = `Names starting with ${prefix}`;
  $("#group").hidden = false;
  $("#group").scrollIntoView({ block: "nearest" });
}

$("#group .close").onclick = () => {
  openPrefix = undefined;
  $("#group").hidden = true;
};

// ---- One plan ----

let openName, firstItem; // the table starts at `firstItem` if a seed led to it

function describeRun(run) {
  const seconds = (Date.parse(run.ended) - Date.parse(run.started)) / 1000;
  const facts = [run.program, run.host && `on ${run.host}`, run.job && `job ${run.job}`,
    seconds >= 0 && `${seconds.toLocaleString("en-US", { maximumFractionDigits: 1 })} s`].filter(Boolean);
  const outputs = (run.outputs ?? []).map((output) =>
    element("div", {}, element("code", { className: "soft", title: visible(output.slice(0, 64)) }, visible(output.slice(0, 12))), " ", quoted(output.slice(66))));
  return [run.exit_status ? element("span", { className: "bad" }, quoted(run.cause ?? `exit status ${run.exit_status}`), ": ") : "",
    soft(facts.map((fact) => [quoted(fact), ", "]), moment(run.ended ?? run.time)), outputs];
}

const aside = (label, ...content) => element("div", {}, tag(label, "warn"), ...content);

function itemRows(item) {
  return item.seeds.map((seed, i) => element("tr", {}, numberCell(i ? "" : item.item),
    element("td", { className: item.name ? "name" : "" }, i || !item.name ? "" : quoted(item.name)),
    cell(tag(seed.name ? `${seed.name} ${seed.state}` : seed.state, seed.state)), numberCell(seed.seed),
    element("td", { className: "runs" }, seed.run ? describeRun(seed.run) : "",
      seed.conflict ? aside("another command", describeRun(seed.conflict)) : "",
      seed.reroll ? aside("rerolled", quoted(seed.reroll.reason)) : "")));
}

// Asks for pages until `member` has some, since the daemon looks only so far for each.
async function gather(path, member, query, from) {
  const found = [];
  let page = { next: from };
  for (let i = 0; i < SCAN_REQUESTS && !found.length && (!i || page.next !== undefined); i++) {
    page = await get(path, { ...query, from: page.next, limit: PAGE_ROWS });
    found.push(...page[member]);
  }
  return { found, next: page.next };
}

const items = pagedTable($("#items"), ["#Item", "Name", "State", "#Seed", "Run"], async (from = firstItem) => {
  const query = { state: $("#items select").value, contains: $("#items input").value.trim() };
  const { found, next } = await gather(`plans/${openName}/items`, "items", query, from);
  return { rows: found.flatMap(itemRows), next, note: next !== undefined && !found.length ? `Looked as far as item ${next}.` : undefined };
});

$("#items .bar").addEventListener("input", () => (firstItem = undefined));

async function showPlan() {
  const name = openName, progress = await get(`plans/${name}/progress`, { detail: true });
  const late = progress.rerolled ? await gather(`plans/${name}/withdrawn-runs`, "runs") : { found: [] };
  if (name !== openName) return undefined;
  const lane = (label, counts) => element("div", { className: "lane" }, element("span", {}, label),
    progressBar({ ...counts, items: progress.items }),
    element("span", {}, `${grouped(counts.done)} of ${grouped(progress.items)} done`,
      counts.failed ? element("span", { className: "bad" }, `, ${grouped(counts.failed)} failed`) : ""));
  fill($("#plan-title"), [element("h2", {}, name), element("span", {}, remarks(progress), marks(progress))]);
  fill($("#plan-seeds"), [lane("Items", progress), ...(progress.by_seed ?? []).map((seed) => lane(seed.name, seed))]);
  fill($("#withdrawn"), [...late.found.map((run) => element("p", {}, tag("ran on a withdrawn seed", "failed"),
    "Item ", quoted(run.item_name ?? run.item), run.seed_name ? `, ${run.seed_name}` : "", ", seed ", element("code", {}, run.seed), ": ", describeRun(run.run))),
  ...(late.next === undefined ? [] : [element("p", { className: "soft" }, "There may be more runs on withdrawn seeds: seedwell status counts them all.")])]);
  return progress;
}

async function openPlan(name, item) {
  [openName, firstItem] = [name, item];
  const progress = await showPlan();
  if (!progress) return;
  $("#items select").value = progress.failed && item === undefined ? "failed" : "";
  $("#items input").value = "";
  await items.start();
  history.replaceState(null, "", `#${new URLSearchParams({ plan: name })}`);
  $("#plan").hidden = false;
  $("#plan").scrollIntoView({ block: "nearest" });
}

function closePlan() {
  openName = undefined;
  $("#plan").hidden = true;
  history.replaceState(null, "", location.pathname);
}
$("#plan .close").onclick = closePlan;

const refreshCampaigns = () => Promise.all([showCampaigns(), openPrefix && members.refresh(),
  !$("#plan").hidden && showPlan().then((progress) => progress && items.refresh())]);

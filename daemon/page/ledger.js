// The records, the search for a seed's holders, and the checkpoint.
const SEARCH_REQUESTS = 20; // of 1,000 records each, before the search asks whether to go on

const UNLISTED = new Set(["record", "time", "caller", "kind", "subject", "name", "device", "sequence", "previous", "skip",
  "fingerprint", "detail", "engine", "pool_key", "high_bits", "sha256", "public_key", "digest"]);

const shortDigests = (text) => String(text).replace(/\b([0-9a-f]{12})[0-9a-f]{52}\b/g, "$1\u2026");

// The texts of a list can be searched for, but there may be 100,000 of them.
const brief = (value) => !Array.isArray(value) ? value
  : typeof value[0] === "string" && value.length <= 4 ? value.join(", ") : `(${grouped(value.length)})`;

function recordRow(r) {
  const fields = Object.entries(r).filter(([name]) => !UNLISTED.has(name)).map(([name, value]) =>
    [element("span", { className: "field" }, soft(`${name}\u00a0`), quoted(name === "command" || name === "outputs" ? shortDigests(brief(value)) : brief(value))), " "]);
  return element("tr", {}, numberCell(r.record), cell(moment(r.time)), cell(r.caller ?? ""),
    cell(tag(r.kind, r.reuse || r.flag || r.kind === "reroll" ? "warn" : "")), cell(fullName(r)),
    element("td", { className: "runs" }, fields));
}

const isSeed = (text) => /^\d+$/.test(text) && BigInt(text) <= BigInt(NEWEST);

// A plan's record does not list its seeds, so only whois can find it by one.
async function recordsThatGave(words) {
  if (words.length !== 1 || !isSeed(words[0])) return [];
  const { holders } = await get("whois", { seed: words[0] });
  return holders.map(({ record, ...held }) => ({ ...record, ...held }));
}

const ledger = pagedTable($("#ledger"), ["#Record", "Time (UTC)", "Caller", "Kind", "Name", "Fields"], async (before = NEWEST) => {
  const words = $("#ledger-words").value.toLowerCase().split(/\s+/).filter(Boolean), prefix = $("#ledger-prefix").value.trim();
  const givers = (await recordsThatGave(words)).filter((r) => r.name.startsWith(prefix));
  const matches = (r) => {
    const shown = Object.entries(r).filter(([name]) => !UNLISTED.has(name)).map(([, value]) => value);
    const text = [r.record, r.time, r.caller, r.kind, fullName(r), r.detail, ...shown].join("\n").toLowerCase();
    return words.every((word) => text.includes(word)) && !givers.some((giver) => giver.record === r.record);
  };
  const found = before === NEWEST ? [...givers] : [];
  let page = { next: before, more: true };
  for (let i = 0; i < SEARCH_REQUESTS && page.more && (!i || found.length < PAGE_ROWS); i++) {
    page = await get("records", { prefix, before: page.next, limit: words.length ? 1000 : PAGE_ROWS });
    found.push(...page.records.filter(matches));
  }
  return { rows: found.map(recordRow), next: page.more ? page.next : undefined,
    note: page.more ? `Looked back as far as record ${page.next}.` : undefined };
});

// New records would push away those that someone is reading.
const refreshLedger = () => ledger.isAtStart() && !$("#ledger-words").value && ledger.refresh();

function describeHolder(holder) {
  const { record } = holder, name = fullName(record);
  const who = holder.item !== undefined
    ? ["Item ", quoted(holder.item_name ?? holder.item), " of plan ", link(name, () => openPlan(name, holder.item)),
      holder.seed_name ? `, as its seed ${holder.seed_name}` : ""]
    : holder.state_index !== undefined
      ? [`State ${holder.state_index} of generator `, link(name, () => showGenerator(name).then(() => $("#generator").scrollIntoView()))]
      : [`Excluded from pool ${name}`];
  const reason = record.reuse ?? record.reason;
  return element("p", {}, element("code", {}, holder.seed), " ", holder.withdrawn ? tag("withdrawn", "failed") : "", who,
    soft(`, since record ${record.record} of `, moment(record.time), ` by ${record.caller}`, reason ? [": ", quoted(reason)] : ""));
}

async function showHolders() {
  const seed = $("#seed").value.trim();
  const answer = isSeed(seed) ? await get("whois", { seed }) : undefined;
  if (seed !== $("#seed").value.trim()) return;
  const nobody = !answer ? "A seed is a whole number from 0 to 2^64 - 1."
    : answer.known ? "This seed is known, but has no holder that this token can see." : "Nobody has held this seed.";
  $("#holders").hidden = !seed;
  fill($("#holders"), answer?.holders.length ? answer.holders.map(describeHolder) : [element("p", {}, nobody)]);
}
whenTyped($("#seed"), showHolders);

function showCheckpoint(head) {
  const facts = [["Records", grouped(head.size)], ["Origin", head.origin], ["Root", head.root], ["Public key", head.public_key]];
  fill($("#checkpoint dl"), facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, element("code", {}, value))]));
  $("#checkpoint pre").textContent = head.checkpoint;
}

// What the parts of the page are built from. The build joins the scripts into one module.
// Users' text only ever becomes text nodes and attribute values. 64-bit numbers stay strings or BigInts.
const PAGE_ROWS = 50;
const NEWEST = "18446744073709551615";

const $ = (selector) => document.querySelector(selector);
let token = sessionStorage.getItem("token");

function element(tag, attributes, ...children) {
  const made = Object.assign(document.createElement(tag), attributes);
  made.append(...children.flat(Infinity).filter((child) => child !== undefined && child !== false));
  return made;
}

const visible = (text) => String(text).replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu,
  (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
const quoted = (text) => element("bdi", {}, visible(text));
const soft = (...text) => element("span", { className: "soft" }, ...text);
const tag = (text, style = "") => element("span", { className: `tag ${style}` }, text);
const cell = (...content) => element("td", {}, ...content);
const numberCell = (value) => element("td", { className: "number" }, String(value));
const grouped = (value) => BigInt(value).toLocaleString("en-US");
const fullName = (subject) => subject.name + (subject.device ? `/${subject.device}` : "");
const marks = (subject) => ["reuse", "retired", "sealed"].filter((m) => subject[m]).map((m) => tag(m, "warn"));
const link = (text, action) => element("button", { className: "link", onclick: guarded(action) }, text);
const moment = (time) => element("time", { title: visible(time) }, visible(time.slice(0, 19).replace("T", " ")));
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

// A heading that starts with # is of numbers, and a narrow screen leaves out one that starts with ?.
function table(headings, body) {
  const heads = headings.map((h) => element("th", { className: { "#": "number", "?": "optional" }[h[0]] ?? "" }, h.replace(/^[#?]/, "")));
  return element("div", { className: "scroll" },
    element("table", {}, element("thead", {}, element("tr", {}, heads)), body));
}

// Each range has `from` and `to` between 0 and 1.
const track = (ranges) => element("div", { className: "track" }, ranges.map((range) => {
  const drawn = element("div", { className: `range ${range.style ?? ""}`, title: range.title ?? "" });
  Object.assign(drawn.style, { left: `${100 * range.from}%`, width: `${100 * (range.to - range.from)}%` });
  return drawn;
}));

async function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const search = given.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&");
  const response = await fetch(`v1/${path}${search && "?"}${search}`,
    { headers: { Authorization: `Bearer ${token}` }, cache: "no-store" });
  const body = await response.json();
  if (!response.ok) throw Object.assign(new Error(body.detail), { code: response.status });
  return body;
}

// Makes an event handler of `work`, which shows what goes wrong.
const guarded = (work) => async (event) => {
  event?.preventDefault();
  $("#error").hidden = true;
  try {
    await work();
  } catch (error) {
    if (error.code === 401) lock();
    Object.assign($("#error"), { textContent: visible(error.message), hidden: false });
  }
};

// Makes `children` the content of `parent`. Nodes that look the same stay where they are, and the
// focus goes to its successor, so a refresh moves nothing that the reader is using.
function fill(parent, children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : undefined;
  const old = new Map([...parent.children].map((child) => [child.outerHTML, child]));
  const wanted = new Set(children.map((child) => {
    const same = old.get(child.outerHTML);
    old.delete(child.outerHTML);
    return same ?? child;
  }));
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of wanted) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
  if (focused && document.activeElement !== focused) {
    [...parent.querySelectorAll("button")].find((b) => b.textContent === focused.textContent)?.focus({ preventScroll: true });
  }
}

function whenTyped(target, work) {
  let timer;
  target.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(guarded(work), 200);
  };
}

// What the reader typed may be no name, or another team's. That is a note, and no failure of the page.
const refusalAs = (answer) => (error) => {
  if (![400, 403, 404].includes(error.code)) throw error;
  return { ...answer, note: visible(error.message) };
};

// A table that grows a page at a time, and starts again when the inputs of its bar change.
// `fetchPage(after)` gives {rows, next, note}. A refresh loads as many pages as are shown.
function pagedTable(section, headings, fetchPage) {
  const body = element("tbody"), note = soft(), more = element("button", { hidden: true }, "Show more");
  const frame = table(headings, body);
  section.append(frame, element("div", { className: "bar below" }, more, note));
  let latest, pages = 1;
  async function load(count, after) {
    const mine = latest = {}, rows = after === undefined ? [] : [...body.rows];
    let page = { next: after };
    do {
      page = await fetchPage(page.next).catch(refusalAs({ rows: [] }));
      if (mine !== latest) return;
      rows.push(...page.rows);
    } while (--count && page.next !== undefined);
    fill(body, rows);
    note.textContent = page.note ?? (rows.length ? "" : "None.");
    more.hidden = page.next === undefined;
    more.onclick = guarded(() => {
      more.hidden = true;
      pages++;
      return load(1, page.next);
    });
  }
  function start() {
    frame.scrollTop = 0;
    return load(pages = 1);
  }
  whenTyped(section.querySelector(".bar"), start);
  return { start, refresh: () => load(pages), isAtStart: () => pages === 1 && !frame.scrollTop };
}

function subjectTable(kind, headings, makeRow) {
  const section = $(`#${kind}`);
  return pagedTable(section, headings, async (after) => {
    const page = await get(kind, { prefix: section.querySelector("input").value.trim(), after, limit: PAGE_ROWS });
    return { rows: page[kind].map(makeRow), next: page.next };
  });
}

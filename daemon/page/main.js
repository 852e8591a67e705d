// The token, and keeping the page up to date.
const REFRESH_MS = 3000;
const REFRESH_REST = 10; // the page waits so many times as long as its last refresh took

let shownSize; // of the ledger, at the last refresh

function setLocked(isLocked) {
  $("#gate").hidden = !isLocked;
  for (const part of [$("main"), $("#refresh"), $("#forget"), $("#as-of")]) part.hidden = isLocked;
}

function lock() {
  sessionStorage.removeItem("token");
  token = chosen = pictured = shownSize = openPrefix = openName = undefined;
  $("#group").hidden = $("#plan").hidden = true;
  setLocked(true);
}

async function refresh() {
  const head = await get("checkpoint");
  if (head.size !== shownSize) {
    showCheckpoint(head);
    await Promise.all([refreshCampaigns(), showHolders(), refreshGenerators(), pools.refresh(), refreshLedger()]);
  }
  shownSize = head.size;
  $("#as-of").textContent = `as of ${new Date().toLocaleTimeString()}`;
}

async function enter() {
  await refresh();
  sessionStorage.setItem("token", token);
  setLocked(false);
  const plan = new URLSearchParams(location.hash.slice(1)).get("plan");
  if (/^\w[^/?#%\\]*$/.test(plan ?? "")) await openPlan(plan);
}

async function keepRefreshing() {
  const start = performance.now();
  if (!$("main").hidden && !document.hidden && !getSelection().toString()) await guarded(refresh)();
  const rest = $("#error").hidden ? REFRESH_REST * (performance.now() - start) : 0;
  setTimeout(keepRefreshing, Math.max(REFRESH_MS, rest));
}

$("#gate").onsubmit = guarded(() => {
  token = $("#token").value.trim();
  $("#token").value = "";
  if (!/^[!-~]+$/.test(token)) throw new Error("That is not a token: it has spaces or letters outside ASCII.");
  return enter();
});
$("#refresh").onclick = guarded(() => Promise.all([refresh(), ledger.start()]));
$("#forget").onclick = () => {
  lock();
  location.reload();
};
if (token) guarded(enter)();
setTimeout(keepRefreshing, REFRESH_MS);

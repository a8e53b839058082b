// Fetches pages with the secret, and keeps the one on the screen up to date.

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
const root = document.documentElement;

const linked = new URL(location);
if (linked.searchParams.has("secret")) {
  if (!$("#locked")) localStorage.secret = linked.searchParams.get("secret");
  linked.searchParams.delete("secret");
  history.replaceState(null, "", linked);
}
for (const [key, text] of Object.entries(JSON.parse(document.body.dataset.drafts ?? "{}"))) localStorage[`draft ${key}`] ??= text;
if (localStorage.theme) root.dataset.theme = localStorage.theme;

async function call(address, options = {}) {
  try {
    const response = await fetch(address, { ...options, headers: { authorization: `Bearer ${localStorage.secret}` } });
    $("#offline").hidden = true;
    return response;
  } catch (error) {
    $("#offline").hidden = false;
    throw error;
  }
}

async function fetchPage(address, ...wishes) {
  const url = new URL(address, location);
  if (localStorage.split && innerWidth > 800) wishes.push("split");
  for (const wish of wishes) url.searchParams.set(wish, "");
  const page = new DOMParser().parseFromString(await (await call(url)).text(), "text/html");
  if (!$("#view", page)) throw new Error("The board refused this page.");
  return page;
}

let visit = 0;

async function go(address, { inPlace = false } = {}) {
  const mine = ++visit;
  root.classList.add("loading");
  try {
    const page = await fetchPage(address);
    if (mine !== visit) return;
    document.title = page.title;
    for (const part of ["#nav", "#view"]) $(part).replaceChildren(...$(part, page).childNodes);
    if (!inPlace) {
      $("dialog[open]")?.close();
      if (address !== location.pathname + location.search) history.pushState(null, "", address);
      scrollTo(0, 0);
      $("#view").focus({ preventScroll: true });
    }
    arrive();
  } catch (error) {
    if ($("#offline").hidden) toast(error.message);
  } finally {
    if (mine === visit) root.classList.remove("loading");
  }
}

function arrive() {
  visit++;
  root.classList.remove("loading");
  if ($("#dossier")) openDossier();
  listen();
  planRefresh();
  // Something may have happened while the page was on its way.
  if (missed) refresh();
}

// Changes only what differs, so that focus, selection and scrolling stay.
function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id || old.nodeName === "TEMPLATE") return old.replaceWith(fresh);
  if (!old.attributes) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, at) => (olds[at] ? morph(olds[at], child) : old.append(child)));
  for (const child of olds.slice(freshes.length)) child.remove();
}

let isRefreshing, missed, timer, events;

async function refresh() {
  missed = true;
  if (isRefreshing || document.hidden || root.classList.contains("loading") || $("#locked")) return;
  [isRefreshing, missed] = [true, false];
  const mine = visit;
  try {
    const page = await fetchPage(location.href, "live");
    if (mine !== visit) return;
    if ($("#locked", page)) return await go(location.href, { inPlace: true });
    document.title = page.title;
    const focused = document.activeElement.closest("a[data-item]")?.getAttribute("href");
    for (const part of $$("[data-live]")) if (page.getElementById(part.id)) morph(part, page.getElementById(part.id));
    if (focused) $$("a[data-item]").find((item) => item.getAttribute("href") === focused)?.focus({ preventScroll: true });
    if ($("#dossier")) await followDossier();
  } catch {
    // The banner says so, and the timer tries again.
  } finally {
    isRefreshing = false;
    missed ? setTimeout(refresh, 60) : planRefresh();
  }
}

// Clocks, output and crashes make no event.
function planRefresh() {
  clearTimeout(timer);
  timer = setTimeout(refresh, $("[data-refresh]")?.dataset.refresh ?? 20_000);
}

// A browser has six connections for all its tabs on one address, so a hidden tab gives its own back.
function listen() {
  if (document.hidden || $("#locked")) return void (events = events?.close());
  if (events && events.readyState !== EventSource.CLOSED) return;
  events = new EventSource(`/events?secret=${localStorage.secret}`);
  events.onmessage = events.onerror = refresh;
}

function toast(text) {
  $("#toast").textContent = text;
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => ($("#toast").textContent = ""), 5000);
}

const post = (address, form) => call(address, { method: "POST", body: JSON.stringify(form) });

// What is typed stays until it is sent: here, and with the board for when it has another port.
const recall = (key) => localStorage[`draft ${key}`] ?? "";
const unsaved = new Set();
let saving = Promise.resolve();

function remember(key, text) {
  if (text === recall(key)) return;
  if (text) localStorage[`draft ${key}`] = text;
  else localStorage.removeItem(`draft ${key}`);
  unsaved.add(key);
  saving = saving.then(() => unsaved.delete(key) && post("/drafts", { key, text: recall(key) })).catch(() => {});
}

async function send(form) {
  const data = new FormData(form);
  const fields = { ...Object.fromEntries(data), tickets: data.getAll("tickets") };
  const drafts = $(".drafts", form) && draftsKey();
  const from = location.href;
  if (drafts) fields.comments = comments();
  form.ariaBusy = "true";
  try {
    const answer = await (await post(form.dataset.post, fields)).json();
    if (answer.fault) throw new Error(answer.fault);
    if (drafts) remember(drafts, "");
    remember(form.dataset.post, "");
    form.closest("dialog")?.remove();
    if (answer.said) toast(answer.said);
    if (location.href !== from) return;
    if (answer.go && !$("#wave")) await go(answer.go);
    else await ($("#dossier") ? go(from, { inPlace: true }) : refresh());
  } catch (error) {
    const text = error.name === "Error" ? error.message : "The board did not answer. Look whether it was done.";
    if (form.checkVisibility() && $(".fault", form)) $(".fault", form).textContent = text;
    else toast(text);
  } finally {
    form.ariaBusy = null;
  }
}

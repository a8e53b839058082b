// Clicks and keys. A button says what it does with data-do, and its key with data-key.

const deeds = {
  ask(button) {
    if (button.matches(".signs") && !hasRead()) return toast("There is more to read before you sign.");
    const dialog = button.nextElementSibling.content.firstElementChild.cloneNode(true);
    const [address, words] = [$("form", dialog).dataset.post, $("textarea", dialog)];
    if (words) Object.assign(words, { value: recall(address), oninput: () => remember(address, words.value) });
    $("body > dialog:not(#keys)")?.remove();
    document.body.append(dialog);
    if ($("#dossier")) listComments(dialog);
    toast("");
    dialog.showModal();
    // Never a button: words typed beside their field by mistake must not sign.
    ($("textarea, input:not([type=hidden])", dialog) ?? $("h2", dialog)).focus();
  },
  close: (button) => button.closest("dialog").close(),
  jump: (button) => moveCursor($$("#whole .file > summary")[button.value], "start"),
  keys: () => $("#keys").showModal(),
  async layout(button) {
    if (button.ariaPressed === "true") return;
    localStorage.split = localStorage.split ? "" : "yes";
    await go(location.href, { inPlace: true });
  },
  reread: () => go(location.pathname),
  theme() {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = localStorage.theme = isDark ? "light" : "dark";
  },
  uncomment,
  zoom: (button) => button.closest(".pictures").classList.toggle("zoomed"),
};

function step(by) {
  if ($("#dossier")) return stepLine(by);
  const items = $$("[data-item]");
  const here = document.activeElement.closest("[data-scope]")?.querySelector("[data-item]") ?? document.activeElement;
  items[Math.max(0, items.indexOf(here) + by)]?.focus();
}

const moves = {
  j: () => step(1),
  k: () => step(-1),
  "]": () => stepFile(1),
  "[": () => stepFile(-1),
  c: () => startComment(cursorInSight()?.closest(".l")),
  z: fold,
};

// Within a list, a key belongs to the ticket that has the focus.
function buttonFor(key) {
  const scope = document.activeElement.closest("[data-scope]");
  const isMeant = (each) => each.dataset.key === key && [null, scope].includes(each.closest("[data-scope]"));
  return $$("[data-key]").find((each) => isMeant(each) && !each.closest("[hidden]"));
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  const isTyping = target.matches("textarea, input:not([type=checkbox])") && target.checkVisibility();
  const form = target.closest("form");
  const isCommand = event.metaKey || (event.ctrlKey && !event.altKey);
  if (key === "Enter" && isCommand && form?.checkVisibility()) form.requestSubmit();
  else if ((key === "Escape" || (key === "Enter" && isCommand)) && isTyping && !target.closest("dialog")) {
    if (!target.value.trim()) target.closest(".draft")?.remove();
    target.blur();
  } else if (isTyping || isCommand || $("dialog[open]")) return;
  else if (Object.hasOwn(moves, key)) moves[key]();
  else if (buttonFor(key) && !event.repeat && !event.altKey) buttonFor(key).click();
  else return;
  event.preventDefault();
});

addEventListener("click", (event) => {
  const [link, button] = [event.target.closest("a[href]"), event.target.closest("[data-do]")];
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    go(link.getAttribute("href"));
  } else if (button) deeds[button.dataset.do](button);
  else if (event.target.matches(".l > i")) startComment(event.target.parentNode);
});

addEventListener("submit", (event) => {
  if (!event.target.dataset.post) return;
  event.preventDefault();
  if (!event.target.ariaBusy) send(event.target);
});

addEventListener("popstate", () => {
  $("dialog[open]")?.close();
  go(location.href, { inPlace: true });
});

document.addEventListener("visibilitychange", () => {
  listen();
  hasRead();
});

if (!$("#locked")) arrive();
else if (localStorage.secret) go(location.href, { inPlace: true });

// A change that is being read: its cursor, its comments, and what happens when it goes stale.

let cursor;

// Comments are kept until they are sent, through reloads and revisions.
const draftsKey = () => `comments ${$("#dossier").dataset.run}`;
const comments = () => JSON.parse(recall(draftsKey()) || "[]");

function keep(place, text) {
  const others = comments().filter((each) => each.key !== place.key);
  const all = text.trim() ? [...others, { ...place, text }] : others;
  remember(draftsKey(), all.length ? JSON.stringify(all) : "");
  countComments();
}

function countComments() {
  const button = $("#verdict .revise");
  if (button) button.dataset.count = comments().length;
}

function placeOf(line) {
  const [old, fresh, code] = [...line.children].map((part) => part.textContent);
  const place = { path: line.closest(".file").dataset.path, line: Number(fresh || old), is_removed: !fresh, code };
  return { ...place, key: JSON.stringify(place) };
}

function commentOn(line) {
  const place = placeOf(line);
  let box = $$(".draft").find((each) => each.place.key === place.key);
  if (!box) {
    box = Object.assign($("#comment").content.firstElementChild.cloneNode(true), { place });
    $("textarea", box).oninput = (event) => keep(place, event.target.value);
    (line.closest(".pair") ?? line).after(box);
  }
  return $("textarea", box);
}

function startComment(line) {
  if (!line || line.matches(".remark") || !$("#dossier[data-open]")) return;
  moveCursor(line);
  commentOn(line).focus();
}

function uncomment(button) {
  const { place } = button.parentNode;
  keep(place, "");
  for (const each of $$(".draft, .drafts li")) if (each.place.key === place.key) each.remove();
}

function listComments(dialog) {
  const items = comments().map((place) => {
    const item = Object.assign($("#drafted").content.firstElementChild.cloneNode(true), { place });
    $("code", item).textContent = `${place.path}:${place.line}`;
    $("span", item).textContent = place.text;
    return item;
  });
  $(".drafts", dialog)?.replaceChildren(...items);
  $(".unsent", dialog)?.toggleAttribute("hidden", !items.length);
}

function moveCursor(target, block = "nearest") {
  if (!target) return;
  cursor?.classList.remove("cursor");
  (cursor = target).classList.add("cursor");
  if (cursor.matches("summary")) cursor.parentNode.scrollIntoView({ block });
  else cursor.scrollIntoView({ block });
}

const HEADINGS = 100;

// Once the reader has scrolled away from the cursor, keys go on from what is on the screen.
function cursorInSight() {
  const box = (cursor?.matches("summary") ? cursor.parentNode : cursor)?.getBoundingClientRect();
  const isScrolledPast = cursor?.matches("summary") && box.top < 0;
  return box && !isScrolledPast && box.bottom > 0 && box.top < innerHeight ? cursor : null;
}

const firstInSight = (parts) => parts.find((part) => part.getBoundingClientRect().bottom > HEADINGS + 20);

function stepLine(by) {
  const lines = $$(".file > summary, .file[open] .l:not(.pair > .same:first-child)");
  const at = lines.indexOf(cursorInSight());
  if (at >= 0) return moveCursor(lines[at + by]);
  // Measuring a line would lay out its block, so the block is found first.
  const part = firstInSight($$(".file > summary, .file[open] .block"));
  moveCursor(firstInSight(lines.filter((line) => part?.contains(line))));
}

function stepFile(by) {
  const files = $$(".file");
  const begun = files.findLast((file) => file.getBoundingClientRect().top < HEADINGS);
  moveCursor(files[files.indexOf(cursorInSight()?.closest(".file") ?? begun) + by]?.firstElementChild, "start");
}

function fold() {
  const file = cursorInSight()?.closest(".file") ?? firstInSight($$(".file"));
  file?.toggleAttribute("open");
  moveCursor(file?.firstElementChild);
}

function openDossier() {
  cursor = null;
  const drafts = new Map(comments().map((each) => [each.key, each.text]));
  for (const line of drafts.size ? $$(".l") : []) {
    const text = drafts.get(placeOf(line).key);
    if (text) commentOn(line).value = text;
  }
  countComments();
  endWatcher.disconnect();
  endWatcher.observe($("#enough"));
  if ($("#sketchy")) finishColours($("#dossier"));
  for (const image of $$("img[data-source]")) loadImage(image);
}

// A change counts as read, here and for every other front, once the end of what is new has been on the screen.
function hasRead() {
  const dossier = $("#dossier[data-open]");
  if (!dossier || document.hidden) return false;
  if (dossier.hasAttribute("data-read")) return true;
  if ($("#enough").getBoundingClientRect().top > innerHeight) return false;
  const { run, version, fingerprint } = dossier.dataset;
  post(`/runs/${run}/shown`, { version, fingerprint });
  return dossier.toggleAttribute("data-read", true);
}

// It looks far above the screen too, so that a jump past the end counts.
const endWatcher = new IntersectionObserver(hasRead, { rootMargin: "9999999px 0px 0px" });

async function finishColours(dossier) {
  const page = await fetchPage(location.href, "colour");
  const [plain, coloured] = [$$(".l code", dossier), $$(".l code", page)];
  plain.forEach((code, at) => {
    if (code.textContent === coloured[at]?.textContent) code.replaceWith(coloured[at]);
  });
}

async function loadImage(image) {
  const response = await call(image.dataset.source);
  image.onload = image.onerror = () => URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(await response.blob());
}

// What can be signed is never swapped under its reader.
async function followDossier() {
  if ($("#run").dataset.version === $("#dossier").dataset.version) return;
  if (!$("#dossier[data-open]")) return go(location.href, { inPlace: true });
  $("#verdict").hidden = true;
  $("#stale").hidden = false;
}

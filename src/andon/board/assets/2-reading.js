// A change that is being read: its cursor, its comments, and what happens when it goes stale.

let cursor;

// Comments are kept until they are sent, through reloads and revisions.
const draftsKey = () => `comments ${$("#dossier").dataset.run}`;
const comments = () => JSON.parse(localStorage[draftsKey()] ?? "[]");

function keep(place, text) {
  const others = comments().filter((each) => each.key !== place.key);
  localStorage[draftsKey()] = JSON.stringify(text.trim() ? [...others, { ...place, text }] : others);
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

function stepLine(by) {
  const lines = $$(".file > summary, .file[open] .l:not(.pair > .same:first-child)");
  const isInSight = (line) => line.getBoundingClientRect().top > 0;
  const at = lines.indexOf(cursor);
  moveCursor(at < 0 ? lines.find(isInSight) : lines[at + by]);
}

function stepFile(by) {
  const files = $$(".file");
  moveCursor(files[files.indexOf(cursor?.closest(".file")) + by]?.firstElementChild, "start");
}

function fold() {
  const file = cursor?.closest(".file") ?? $(".file");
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
  markShown();
  if ($("#sketchy")) finishColours($("#dossier"));
  for (const image of $$("img[data-source]")) loadImage(image);
}

function markShown() {
  const dossier = $("#dossier[data-open]");
  if (!dossier || document.hidden) return;
  const { run, version, fingerprint } = dossier.dataset;
  post(`/runs/${run}/shown`, { version, fingerprint });
}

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

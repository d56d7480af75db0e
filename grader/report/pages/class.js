// The filters and the order live in the address, and the open folds in the history, so that Back finds them again.
const FIRST = 100;
const form = document.querySelector("#filters"), all = document.querySelector("#all");
const body = document.querySelector("#students tbody"), headers = [...document.querySelectorAll("#students thead th")];
const folds = [...document.querySelectorAll("details")], state = new URLSearchParams(location.search);
const LETTERS = {ß: "ss", æ: "ae", œ: "oe", ø: "o", đ: "d", ð: "d", ł: "l", ı: "i", þ: "th", ħ: "h"};
const plain = text => text.normalize("NFKD").toLowerCase().replace(/[\p{M}'’]/gu, "").replace(/[ßæœøđðłıþħ]/g, letter => LETTERS[letter]);
const students = [...body.rows].map(row => {
  const cells = [...row.cells].map(cell => cell.textContent.trim());
  const facts = row.dataset.facts.split(" "), mistakes = row.dataset.mistakes?.split(";") ?? [];
  return {row, cells, facts, mistakes, names: plain(`${cells[0]} ${row.dataset.also ?? ""}`), labels: [cells[1], ...mistakes].map(plain)};
});

function filter() {
  const {q, show, mistake} = form.elements, query = plain(q.value).trim(), words = query.split(/[\s,]+/);
  const limit = state.has("all") ? Infinity : FIRST;
  let found = 0;
  for (const each of students) {
    const fits = (!show.value || each.facts.includes(show.value)) && (!mistake.value || each.mistakes.includes(mistake.value))
      && (words.every(word => each.names.includes(word)) || each.labels.includes(query));
    each.row.hidden = !fits;
    each.row.classList.toggle("beyond", fits && ++found > limit);
  }
  const chosen = [show, mistake].filter(list => list.value).map(list => list.selectedOptions[0].text.replace(/ \(\d+\)$/, ""));
  document.querySelector("#count").textContent = [`${found} of ${students.length} students`, ...chosen, query && `“${q.value}”`].filter(Boolean).join(" · ");
  all.hidden = found <= limit;
  all.textContent = `Show all ${found}`;
}

function sort() {
  const order = Number(state.get("sort")), column = Math.abs(order) - 1, sign = Math.sign(order);
  if (!headers[column]) return;
  const number = cell => cell === "" ? -1 : Number(cell);
  const compare = column === 2 || column === 3 ? (a, b) => number(a) - number(b) : new Intl.Collator([], {numeric: true}).compare;
  students.sort((a, b) => sign * compare(a.cells[column], b.cells[column]));
  headers.forEach((header, index) => header.ariaSort = index !== column ? null : sign > 0 ? "ascending" : "descending");
  const sorted = document.createDocumentFragment();
  body.replaceChildren();
  for (const {row} of students) sorted.append(row);
  body.append(sorted);
}

function remember() {
  history.replaceState(folds.flatMap((fold, index) => fold.open ? [index] : []), "", `?${state}${location.hash}`);
}

function change(name, value) {
  value ? state.set(name, value) : state.delete(name);
  if (name === "sort") sort();
  filter();
  remember();
}

form.addEventListener("submit", event => event.preventDefault());
form.addEventListener("input", ({target}) => change(target.name, target.value));
headers.forEach((header, index) => header.addEventListener("click", () => change("sort", (index + 1) * (header.ariaSort === "ascending" ? -1 : 1))));
all.addEventListener("click", () => {
  const next = body.querySelector(".beyond th");
  change("all", "1");
  next.tabIndex = -1;
  next.focus();
});
document.addEventListener("toggle", remember, true);
addEventListener("hashchange", remember);

for (const index of history.state ?? []) if (folds[index]) folds[index].open = true;
for (const field of form.elements) {
  field.value = state.get(field.name) ?? "";
  if (field.selectedIndex < 0) field.selectedIndex = 0;
}
form.hidden = false;
body.classList.add("ready");
sort();
filter();

// The list of questions, and its filters, which live in the page's address.

const PAGE_SIZE = 25;
const FILTERS = ["words", "show", "work", "kind"];

function hasOutcome({ answers }, show) {
  if (show === "all") return true;
  if (show === "errors") return answers.some(isWrong);
  if (show === "missed") return answers.every(isWrong);
  if (show === "disagreements") return new Set(answers.map(chosen)).size > 1;
  return isWrong(answers[show]);
}

function addChoices(select, pairs) {
  const sorted = [...new Map(pairs)].sort((a, b) => a[1].localeCompare(b[1]));
  for (const [value, name] of sorted) select.add(new Option(name, value));
  select.hidden = sorted.length < 2;
}

const unfiltered = (field) => field.options?.[0].value ?? "";

function readAddress(fields, suffix) {
  const query = new URLSearchParams(location.search);
  for (const field of fields) {
    field.value = query.get(field.name + suffix) ?? unfiltered(field);
    // The address is from a report on other runs.
    if (field.selectedIndex < 0) field.value = unfiltered(field);
  }
}

function addressOf(fields, suffix) {
  const address = new URL(location);
  for (const field of fields) {
    if (field.value === unfiltered(field)) address.searchParams.delete(field.name + suffix);
    else address.searchParams.set(field.name + suffix, field.value);
  }
  return address.href;
}

function start(root) {
  const data = JSON.parse(root.querySelector("script").textContent);
  const parts = ["form", "output", ".top", ".list", ".more", ".back"];
  const [form, output, top, list, more, back] = parts.map((name) => root.querySelector(name));
  const { words, show, work, kind, clear } = form.elements;
  const fields = FILTERS.map((name) => form.elements[name]);
  const { suffix } = root.dataset;
  const search = searcher(data);
  let found = [];
  let listed = null;
  let lastChanged = null;

  function addCards() {
    const from = list.querySelectorAll("article").length;
    const cards = found.slice(from, from + PAGE_SIZE).map(({ question, place }) => {
      const made = card(question, data);
      if (PLACES[place]) made.querySelector("small").append(" · ", make("mark", "", PLACES[place]));
      return made;
    });
    list.append(...cards);
    more.hidden = from + cards.length === found.length;
    return cards;
  }

  function update() {
    const wanted = JSON.stringify(fields.map((field) => field.value));
    if (wanted === listed) return;
    listed = wanted;
    found = search(words.value).filter(
      ({ question }) =>
        hasOutcome(question, show.value) &&
        (!work.value || question.work === work.value) &&
        (!kind.value || question.kinds.includes(kind.value)),
    );
    output.textContent = `${counted(found.length)} of ${counted(data.questions.length)}`;
    list.replaceChildren(found.length ? "" : make("p", "remark", "No question passes these filters."));
    back.hidden = found.length < 2;
    addCards();
  }

  function changed(source) {
    const wasScrolledPast = top.getBoundingClientRect().top < 0;
    update();
    const address = addressOf(fields, suffix);
    // Back undoes a whole search, not its last letter.
    const step = source === words && lastChanged === words ? "replaceState" : "pushState";
    if (address !== location.href) history[step](null, "", address);
    lastChanged = source;
    if (wasScrolledPast) top.scrollIntoView();
  }

  function followAddress() {
    readAddress(fields, suffix);
    lastChanged = null;
    update();
  }

  addChoices(work, data.questions.map((question) => [question.work, question.title]));
  addChoices(kind, data.questions.flatMap((question) => question.kinds.map((name) => [name, name])));
  form.addEventListener("input", (event) => changed(event.target));
  form.addEventListener("submit", (event) => event.preventDefault());
  clear.addEventListener("click", () => {
    form.reset();
    changed(clear);
  });
  more.addEventListener("click", () => {
    const [first] = addCards();
    first.focus({ preventScroll: true });
    first.scrollIntoView();
  });
  back.addEventListener("click", () => {
    words.focus({ preventScroll: true });
    top.scrollIntoView();
  });
  // The filters stay on screen, and must not cover what has the focus.
  new ResizeObserver(() => {
    const covered = getComputedStyle(form).position === "sticky" ? form.offsetHeight : 0;
    list.style.setProperty("--filters-height", `${covered + 8}px`);
  }).observe(form);
  addEventListener("popstate", followAddress);
  followAddress();
  // Whoever follows a link with filters has come for its questions.
  const isNewVisit = performance.getEntriesByType("navigation")[0]?.type === "navigate";
  if (isNewVisit && fields.some((field) => field.value !== unfiltered(field))) top.scrollIntoView();
}

document.querySelectorAll(".questions").forEach(start);

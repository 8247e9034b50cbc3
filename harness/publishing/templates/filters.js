// The list of questions, and its filters, which live in the page's address.

const PAGE_SIZE = 25;
const FILTERS = ["words", "show", "work", "kind"];

// Some outcomes are offered only where a question has them.
const RARE_OUTCOMES = {
  unanswered: ["Failed or unanswered", ({ answers }) => answers.some((each) => each.error || each.prediction === UNANSWERED)],
  unfound: ["Evidence missed", ({ answers }) => answers.some((each) => each.recall < 1)],
  flagged: ["Flagged as faulty", ({ flag }) => Boolean(flag)],
};

function hasOutcome(question, show) {
  const { answers } = question;
  if (show in RARE_OUTCOMES) return RARE_OUTCOMES[show][1](question);
  if (show === "all") return true;
  if (!answers.length) return false;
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
  const everything = [...data.questions, ...data.leftOut];
  const search = searcher(everything, data);
  const entry = `questions${suffix}`;
  Object.assign(LETTERS, data.letters);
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

  // The browser restores the scroll position by itself, but only if the page is as it was left.
  function rememberPlace() {
    const open = [...list.querySelectorAll("details")].flatMap((panel, at) => (panel.open ? [at] : []));
    history.replaceState({ ...history.state, [entry]: { cards: list.querySelectorAll("article").length, open } }, "");
  }

  function restorePlace({ cards, open }) {
    while (list.querySelectorAll("article").length < Math.min(cards, found.length)) addCards();
    list.querySelectorAll("details").forEach((panel, at) => (panel.open = open.includes(at)));
  }

  function update() {
    const wanted = JSON.stringify(fields.map((field) => field.value));
    if (wanted === listed) return;
    listed = wanted;
    // A question that was left out is listed only for someone who looks for it.
    const isSought = show.value === "flagged" || words.value.trim();
    found = search(words.value).filter(
      ({ question }) =>
        (isSought || question.answers.length) &&
        hasOutcome(question, show.value) &&
        (!work.value || question.work === work.value) &&
        (!kind.value || question.kinds.includes(kind.value)),
    );
    const leftOut = found.filter(({ question }) => !question.answers.length).length;
    const others = leftOut ? `, and ${counted(leftOut)} left out` : "";
    output.textContent = `${counted(found.length - leftOut)} of ${counted(data.questions.length)}${others}`;
    list.replaceChildren(found.length ? "" : make("p", "remark", "No question passes these filters."));
    back.hidden = found.length < 2;
    addCards();
  }

  function changed(source) {
    const wasScrolledPast = top.getBoundingClientRect().top < 0;
    const address = addressOf(fields, suffix);
    // Back undoes a whole search, not its last letter.
    const step = source === words && lastChanged === words ? "replaceState" : "pushState";
    // Before the list changes, so that the entry which is left behind keeps its scroll position.
    if (address !== location.href) history[step]({ ...history.state, [entry]: null }, "", address);
    update();
    lastChanged = source;
    if (wasScrolledPast) top.scrollIntoView();
  }

  function followAddress() {
    readAddress(fields, suffix);
    lastChanged = null;
    update();
    if (history.state?.[entry]) restorePlace(history.state[entry]);
  }

  for (const [value, [name, applies]] of Object.entries(RARE_OUTCOMES)) {
    if (everything.some(applies)) show.add(new Option(name, value));
  }
  addChoices(work, everything.map((question) => [question.work, question.title]));
  addChoices(kind, data.questions.flatMap((question) => question.kinds.map((name) => [name, name])));
  form.addEventListener("input", (event) => changed(event.target));
  form.addEventListener("submit", (event) => event.preventDefault());
  clear.addEventListener("click", () => {
    form.reset();
    changed(clear);
  });
  more.addEventListener("click", () => {
    const [first] = addCards();
    rememberPlace();
    first.focus({ preventScroll: true });
    first.scrollIntoView();
  });
  // A panel opens only after its click has been handled.
  list.addEventListener("click", (event) => event.target.closest("summary") && setTimeout(rememberPlace));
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

// A question's card. Text enters the page only as text nodes, through make() and Option().

const MOST_OPTIONS = 8;
const UNANSWERED = -1;
const CAUSES = { refused: " refused to answer", "cut off": " was cut off before it answered" };

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

// Every section letters its runs in the same way, so the longest list serves all.
const LETTERS = [];
const chip = (run) => make("span", `chip run-${run % 8}`, LETTERS[run]);
const counted = (count) => count.toLocaleString("en");
const plural = (count, noun) => `${counted(count)} ${noun}${count === 1 ? "" : "s"}`;
const isWrong = (answer) => answer.credit < 1;
// A ranking's answer is its first.
const chosen = (answer) => [answer.prediction].flat()[0];

// Of a long list, such as a book's characters: the right one, and those that the runs put first.
function shownOptions({ options, answers, label }) {
  const all = [...options.keys()];
  if (all.length <= MOST_OPTIONS) return all;
  const best = ({ scores }) => [...all].sort((a, b) => scores[b] - scores[a]).slice(0, 3);
  return [...new Set([label, ...answers.flatMap(best)].flat())];
}

function scoreCell(answer, run, option, label) {
  const score = answer.scores[option];
  const isChosen = chosen(answer) === option;
  const mark = isChosen ? (option === label ? "✓ " : "✗ ") : "";
  const text = score === undefined ? "" : score.toFixed(2);
  const cell = make("td", isChosen ? (option === label ? "right" : "wrong") : "");
  if (mark + text) cell.append(chip(run), mark + text);
  cell.title = score ?? "";
  if (answer.closedBook === option) {
    cell.append(Object.assign(make("i", "ring"), { title: "its closed-book answer" }));
  }
  return cell;
}

function optionTable(question) {
  const { options, answers, label } = question;
  const shown = shownOptions(question);
  const caption = shown.length < options.length ? `${shown.length} of ${options.length} options` : "";
  const head = make("tr", "runs", make("th", "", caption), ...answers.map((_, run) => make("th", "", chip(run))));
  const rows = shown.map((option) => {
    const name = make("th", "", options[option], option === label ? make("span", "answer", "answer") : "");
    return make("tr", "", name, ...answers.map((answer, run) => scoreCell(answer, run, option, label)));
  });
  return make("table", "options", head, ...rows);
}

function textTable({ answers, label }) {
  const said = (text) => [text].flat().join(" / ") || "(no answer)";
  const rows = answers.map((answer, run) => {
    const credit = make("td", isWrong(answer) ? "wrong" : "right", answer.credit.toFixed(2));
    return make("tr", "", make("th", "", chip(run), " ", said(answer.prediction)), credit);
  });
  return make("table", "options", make("tr", "", make("th", "", said(label), make("span", "answer", "answer"))), ...rows);
}

// It can be scrolled, so the keyboard must reach it.
const longText = (...children) => Object.assign(make("div", "context", ...children), { tabIndex: 0 });

function tracePanel({ trace, steps }, run) {
  const rest = steps - trace.length;
  const shown = longText(make("ol", "", ...trace.map((step) => make("li", "", step))));
  if (rest) shown.append(make("span", "gap", `[… ${plural(rest, "more step")}, in the run's predictions.jsonl …]`));
  return make("details", "trace", make("summary", "", chip(run), ` left a trace of ${plural(steps, "step")}`), shown);
}

function remarks(answer, run) {
  const remark = (text) => make("p", "remark", chip(run), text);
  const said = [];
  if (answer.error) said.push(make("p", "reply failure", chip(run), " failed: ", answer.error));
  else if (answer.prediction === UNANSWERED) said.push(remark(CAUSES[answer.cause] ?? " named no option"));
  const settled = answer.drawn ? ", and a draw chose among them" : "";
  if (answer.tied) said.push(remark(` gave its highest score to ${counted(answer.tied)} options${settled}`));
  if (answer.reply) said.push(make("p", "reply", chip(run), " replied: ", answer.reply));
  if (answer.reasoning) {
    said.push(make("details", "", make("summary", "", chip(run), " thought first"), longText(answer.reasoning)));
  }
  if (answer.spent) said.push(remark(` ${answer.spent}`));
  if (answer.trace) said.push(tracePanel(answer, run));
  return said;
}

// Books are wrapped at 70 characters, which a narrow screen would wrap again. The length stays the same.
const unwrapped = (text) => text.replace(/(?<=[^\n]{50})\n(?=\S)|(?<!\n)\n(?=\p{Ll})/gu, " ");

// The pieces of one part. `marks` has, for each kind of mark, the ranges of pieces that it covers.
function markedText([first, last], marks, pieces) {
  const whole = unwrapped(pieces.slice(first, last).join(""));
  const stretches = [];
  for (let piece = first, end = 0; piece < last; piece++) {
    const kinds = Object.keys(marks).filter((kind) => marks[kind].some(([from, to]) => from <= piece && piece < to));
    const text = whole.slice(end, (end += pieces[piece].length));
    if (stretches.at(-1)?.kinds === kinds.join(" ")) stretches.at(-1).text += text;
    else stretches.push({ kinds: kinds.join(" "), text });
  }
  return stretches.map(({ kinds, text }) => {
    const tidied = text.replace(/\n{3,}/g, "\n\n");
    return kinds ? Object.assign(make("mark", kinds, tidied), { title: kinds.replace(" ", ", ") }) : tidied;
  });
}

function textPanel(className, heading, { caveat, parts, gaps }, marks, pieces) {
  if (!parts.length) return make("p", "remark", ...heading, caveat ? `. ${caveat}` : "");
  const absent = caveat || className === "evidence-panel" ? "not shown" : "left out";
  const gap = (size) => (size ? make("span", "gap", `[… ${counted(size)} characters ${absent} …]`) : "");
  const text = parts.flatMap((part, at) => [...markedText(part, marks, pieces), gap(gaps[at + 1])]);
  const warning = caveat ? make("p", "remark", caveat) : "";
  return make("details", className, make("summary", "", ...heading), warning, longText(gap(gaps[0]), ...text));
}

function evidenceFound({ citations, recall }) {
  const cited = citations === undefined ? "" : `, and cited ${plural(citations, "passage")}`;
  return recall === undefined ? cited : `${cited}, with ${Math.round(100 * recall)}% of the evidence`;
}

// Runs that were given and cited the same share a panel.
function readingPanels({ answers, evidence }, { readings, pieces }) {
  const keys = answers.map(({ reading, marks, citations, recall }) => JSON.stringify([reading, marks, citations, recall]));
  const panels = [...new Set(keys)].map((key) => {
    const readers = [...keys.keys()].filter((run) => keys[run] === key);
    const answer = answers[readers[0]];
    const reading = readings[answer.reading];
    const heading = [...readers.map(chip), readers.length > 1 ? " were given " : " was given ", reading.given, evidenceFound(answer)];
    return textPanel("reading", heading, reading, answer.marks, pieces);
  });
  if (evidence) panels.unshift(textPanel("evidence-panel", ["The evidence"], readings[evidence.reading], evidence.marks, pieces));
  return panels;
}

function card(question, data) {
  const { answers, flag } = question;
  const fate = answers.length ? "Flagged, and scored as it stands" : "Flagged, and left out of the scores";
  const article = make(
    "article",
    "card",
    make("small", "", [question.title, ...question.kinds, question.id].join(" · ")),
    make("h4", "", question.text),
    flag ? make("p", "flag", `${fate}. ${flag}`) : "",
    make("div", "scroll", typeof question.label === "number" ? optionTable(question) : textTable(question)),
    ...answers.flatMap(remarks),
    ...question.reworded.map(([run, wording]) => make("p", "remark", chip(run), " was asked: ", wording)),
    ...readingPanels(question, data),
  );
  article.tabIndex = -1;
  return article;
}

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

const chip = (run) => make("span", `chip run-${run % 8}`, String(run + 1));
const counted = (count) => count.toLocaleString("en");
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

function remarks(answer, run) {
  const remark = (text) => make("p", "remark", chip(run), text);
  const said = [];
  if (answer.prediction === UNANSWERED) said.push(remark(CAUSES[answer.cause] ?? " named no option"));
  const settled = answer.drawn ? ", and a draw chose among them" : "";
  if (answer.tied) said.push(remark(` gave its highest score to ${counted(answer.tied)} options${settled}`));
  if (answer.reply) said.push(make("p", "reply", chip(run), " replied: ", answer.reply));
  if (answer.reasoning) {
    said.push(make("details", "", make("summary", "", chip(run), " thought first"), longText(answer.reasoning)));
  }
  return said;
}

// Books are wrapped at 70 characters, which a narrow screen would wrap again.
const unwrapped = (text) => text.replace(/(?<=[^\n]{50})\n(?=\S)|(?<!\n)\n(?=\p{Ll})/gu, " ").replace(/\n{3,}/g, "\n\n");

function readingPanel({ given, caveat, parts, gaps }, readers, pieces) {
  const heading = [...readers.map(chip), readers.length > 1 ? " were given " : " was given ", given];
  if (!parts.length) return make("p", "remark", ...heading);
  const gap = (size) => (size ? make("span", "gap", `[… ${counted(size)} characters ${caveat ? "not shown" : "left out"} …]`) : "");
  const text = parts.flatMap((part, at) => [unwrapped(pieces.slice(...part).join("")), gap(gaps[at + 1])]);
  const warning = caveat ? make("p", "remark", caveat) : "";
  return make("details", "reading", make("summary", "", ...heading), warning, longText(gap(gaps[0]), ...text));
}

function card(question, { readings, pieces }) {
  const { answers } = question;
  const readers = (reading) => [...answers.keys()].filter((run) => answers[run].reading === reading);
  const distinct = [...new Set(answers.map((answer) => answer.reading))];
  const article = make(
    "article",
    "card",
    make("small", "", [question.title, ...question.kinds, question.id].join(" · ")),
    make("h4", "", question.text),
    make("div", "scroll", typeof question.label === "number" ? optionTable(question) : textTable(question)),
    ...answers.flatMap(remarks),
    ...question.reworded.map(([run, wording]) => make("p", "remark", chip(run), " was asked: ", wording)),
    ...distinct.map((reading) => readingPanel(readings[reading], readers(reading), pieces)),
  );
  article.tabIndex = -1;
  return article;
}

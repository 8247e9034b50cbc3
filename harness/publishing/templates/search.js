// Which questions a search finds, and in what order.

// Where a word can be found, best first. The first two, the question and its options, speak for themselves.
const PLACES = [
  "",
  "",
  "Found in its title, id, flag, replies or traces",
  "Found in its context",
  "Found only inside a longer word",
  "Found only inside a longer word of its context",
];

// A search for "bronte's" finds "Brontë’s".
const folded = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[‘’]/g, "'").replace(/[“”]/g, '"').toLowerCase();

// Words, and phrases in quotation marks. A mark without its partner is ignored.
function termsOf(typed) {
  const terms = folded(typed).matchAll(/"([^"]*)"|(?<!\S)'(.+?)'(?!\S)|([^\s"]+)/g);
  return [...terms].map(([, double, single, word]) => (double ?? single ?? word.replace(/^'+|'+$/g, "")).trim()).filter(Boolean);
}

// For the term as whole words, and anywhere. A phrase may be broken over two lines.
function patternsOf(term) {
  const literal = term.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+");
  return [new RegExp(`(?<![\\p{L}\\p{N}])${literal}(?![\\p{L}\\p{N}])`, "u"), new RegExp(literal, "u")];
}

function ownTexts({ id, title, text, flag, options, label, reworded, answers }) {
  const inWords = [label, ...answers.map(chosen)].flat().filter((answer) => typeof answer === "string");
  const said = answers.flatMap(({ reply, error, trace }) => [reply ?? "", error ?? "", ...(trace ?? [])]);
  const details = [id, title, flag && `flagged ${flag}`, ...reworded.map((pair) => pair[1]), ...said];
  // No phrase matches across two texts.
  return [[text], [...options, ...inWords], details].map((texts) => folded(texts.join(" \0 ")));
}

// Returns a search. It gives each question that has all the terms, with the worst place of any of them.
function searcher(questions, { readings, pieces }) {
  let own, foldedPieces;

  function placesOf(term) {
    own ??= questions.map(ownTexts);
    foldedPieces ??= pieces.map(folded);
    const [whole, anywhere] = patternsOf(term);
    const found = (text) => (anywhere.test(text) ? (whole.test(text) ? "whole" : "inside") : "");
    const inReadings = readings.map(({ parts }) => parts.map((range) => found(foldedPieces.slice(...range).join(""))));
    return questions.map(({ answers, evidence }, at) => {
      const inOwn = own[at].map(found);
      const inContext = [...answers, evidence ?? []].flat().flatMap(({ reading }) => inReadings[reading]);
      const wholeWords = [...inOwn.map((how) => how === "whole"), inContext.includes("whole")];
      return [...wholeWords, inOwn.includes("inside"), inContext.includes("inside")].indexOf(true);
    });
  }

  return (typed) => {
    const byTerm = termsOf(typed).map(placesOf);
    return questions
      .map((question, at) => ({ question, places: byTerm.map((places) => places[at]) }))
      .filter(({ places }) => !places.includes(-1))
      .map(({ question, places }) => ({ question, place: Math.max(0, ...places) }))
      .sort((a, b) => a.place - b.place);
  };
}

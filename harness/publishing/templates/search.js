// Which questions a search finds, and in what order.

// Where a word can be found, best first. The first two, the question and its options, speak for themselves.
const PLACES = [
  "",
  "",
  "Found in its title, id or replies",
  "Found in its context",
  "Found only inside a longer word",
  "Found only inside a longer word of its context",
];

// A search for "bronte's" finds "Brontë’s".
const folded = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[‘’]/g, "'").replace(/[“”]/g, '"').toLowerCase();

function wholeWord(word) {
  const literal = word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  return new RegExp(`(?<![\\p{L}\\p{N}])${literal}(?![\\p{L}\\p{N}])`, "u");
}

function ownTexts({ id, title, text, options, label, reworded, answers }) {
  const inWords = [label, ...answers.map(chosen)].flat().filter((answer) => typeof answer === "string");
  const details = [id, title, ...reworded.map((pair) => pair[1]), ...answers.map((answer) => answer.reply ?? "")];
  return [[text], [...options, ...inWords], details].map((texts) => folded(texts.join("\n")));
}

// Returns a search. It gives each question that has all the words, with the worst place of any of them.
function searcher({ questions, readings, pieces }) {
  const own = questions.map(ownTexts);
  let foldedPieces;

  function placesOf(word) {
    foldedPieces ??= pieces.map(folded);
    const pattern = wholeWord(word);
    const inPart = (text) => text.includes(word);
    const tests = [(text) => inPart(text) && pattern.test(text), inPart];
    const [whole, part] = tests.map((test) => {
      const hits = foldedPieces.map(test);
      return readings.map(({ parts }) => parts.some((range) => hits.slice(...range).includes(true)));
    });
    return questions.map(({ answers }, at) => {
      const inContext = (hits) => answers.some((answer) => hits[answer.reading]);
      return [...own[at].map(tests[0]), inContext(whole), own[at].some(inPart), inContext(part)].indexOf(true);
    });
  }

  return (typed) => {
    const byWord = folded(typed).split(/\s+/).filter(Boolean).map(placesOf);
    return questions
      .map((question, at) => ({ question, places: byWord.map((places) => places[at]) }))
      .filter(({ places }) => !places.includes(-1))
      .map(({ question, places }) => ({ question, place: Math.max(0, ...places) }))
      .sort((a, b) => a.place - b.place);
  };
}

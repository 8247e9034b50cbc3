"""An agent of your own: a chat model writes searches, reads what they find, answers, and cites it.

export OPENAI_BASE_URL=http://localhost:11434/v1 OPENAI_API_KEY=none AGENT_MODEL=llama3.2
sparknotes-qa evaluate examples/search_agent.py:SearchAgent --concurrency 8 --retries 2 --limit 20
"""

import os
import re

import bm25s
from openai import AsyncOpenAI

from harness import Answer, Question


class SearchAgent:
    def __init__(self) -> None:
        self.client, self.model = AsyncOpenAI(), os.environ["AGENT_MODEL"]

    def prepare(self, book: str) -> None:
        """Called once for each book. A passage is 80 words."""
        self.passages = [found.span() for found in re.finditer(r"(?:\S+\s*){1,80}", book)]
        if self.passages:
            self.index = bm25s.BM25()
            texts = [book[start:end] for start, end in self.passages]
            self.index.index(bm25s.tokenize(texts, show_progress=False), show_progress=False)

    def search(self, query: str) -> list[tuple[int, int]]:
        [words] = bm25s.tokenize(query, return_ids=False, show_progress=False)
        best = (-self.index.get_scores(words)).argsort()[:3] if words and self.passages else []
        return [self.passages[place] for place in best]

    async def chat(self, prompt: str) -> tuple[str, int, int]:
        messages = [{"role": "user", "content": prompt}]
        reply = await self.client.chat.completions.create(model=self.model, messages=messages)
        return reply.choices[0].message.content or "", reply.usage.prompt_tokens, reply.usage.completion_tokens

    async def __call__(self, question: Question) -> Answer:
        options = "\n".join(f"{letter}. {option}" for letter, option in zip("ABCDEFGH", question.options, strict=False))
        asked = f"{question.text}\n{options}"
        plan, read, written = await self.chat(f"{asked}\n\nWrite four keyword searches of the novel, one to a line.")
        queries = [question.text, *plan.splitlines()[:4]]
        found = sorted({span for query in queries for span in self.search(query)})
        passages = "\n\n".join(question.context[start:end] for start, end in found)
        reply, more_read, more_written = await self.chat(f"{passages}\n\n{asked}\n\nEnd with 'ANSWER: ' and a letter.")
        return Answer(
            text=reply,  # The harness finds the option that a reply names.
            evidence=found,
            input_tokens=read + more_read,
            output_tokens=written + more_written,
            trace=[{"search": query} for query in queries],
        )

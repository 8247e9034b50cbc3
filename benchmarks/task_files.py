"""Runs the `lm_eval` command on a build's task file, and sets its scores beside the `likelihood` scorer's."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from harness import run_evaluation
from harness.runs.folder import read_run
from harness.tasks.rows import is_flagged, open_rows, question_rows


def main(
    data: Path,
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct",
    config: str = "chunked",
    limit: int | None = None,
    chat: Annotated[bool, typer.Option("--chat", help="Use the model's chat template on both sides.")] = False,
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run_evaluation(
            model,
            data=data,
            config=config,
            scorer="likelihood",
            limit=limit,
            out=scratch,
            device="cpu",
            overflow="fail",
            chat_template=chat,
            # lm-eval judges a pair by whether "Yes" is likelier than "No".
            threshold=0.0 if config == "rte" else None,
        )
        ours = read_run(scratch).predictions
        theirs = _lm_eval_scores(data, model, config, chat, {each.id for each in ours}, Path(scratch))
    same = sum(each.prediction == int(np.argmax(theirs[each.id])) for each in ours)
    if config == "rte":
        theirs = {pair: [yes - no] for pair, (yes, no) in theirs.items()}
    gap = max(np.abs(np.subtract(each.scores, theirs[each.id])).max() for each in ours)
    print(f"{same} of {len(ours)} predictions are the same; largest difference in log-likelihood {gap:.1e}")
    raise typer.Exit(same != len(ours))


def _lm_eval_scores(
    data: Path, model: str, config: str, chat: bool, ids: set[str], out: Path
) -> dict[str, list[float]]:
    task = f"sparknotes_qa_{config}{'_chat' * chat}"
    asked = [row["id"] for _, row in question_rows(open_rows(data, config, "test")) if not is_flagged(row)]
    places = [place for place, key in enumerate(asked) if key in ids]
    command = [sys.executable, "-m", "lm_eval", "--include_path", str(data / "tasks"), "--tasks", task]
    command += ["--model", "hf", "--model_args", f"pretrained={model},dtype=float32", "--device", "cpu"]
    command += ["--samples", json.dumps({task: places}), "--log_samples", "--output_path", str(out)]
    subprocess.run(command + ["--apply_chat_template"] * chat, check=True, stdout=sys.stderr)
    (log,) = out.rglob("samples_*.jsonl")
    samples = map(json.loads, log.read_bytes().splitlines())
    return {each["doc"]["id"]: [float(score) for score, _ in each["filtered_resps"]] for each in samples}


if __name__ == "__main__":
    typer.run(main)

"""`sparknotes-qa rescore`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qa_cli import flags
from qa_cli.run_summary import describe_run
from qa_corpus.support.formatting import counted


def rescore(
    run: Annotated[Path, Argument(metavar="RUN", help="The folder of a run in which a model wrote replies.")],
    data: Annotated[
        str | None, Option(metavar="DIR_OR_HUB_ID", help="The run's dataset, if it has moved since.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A new run folder. Default: replace the results in RUN.")
    ] = None,
    judge: flags.Judge = None,
    judge_endpoint: flags.JudgeEndpoint = None,
    judge_api_key_env: flags.JudgeApiKeyEnv = None,
    as_json: flags.Json = False,
) -> None:
    """Score a run again from its stored replies.

    The system is not asked again. Use it to change the --judge, or when a new release reads replies better.
    """
    from harness.evaluation.rescoring import rescore_run

    results = rescore_run(
        run, data=data, out=out, judge=judge, judge_endpoint=judge_endpoint, judge_api_key_env=judge_api_key_env
    )
    if as_json:
        print(json.dumps(results, indent=2))
    else:
        print(describe_run(results))
        print(f"{results['changed']:,} of {counted(results['n'], 'prediction')} changed.")

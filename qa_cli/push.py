"""`sparknotes-qa push`, `fingerprint` and `verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from qa_cli.build import DEFAULT_FOLDER
from qa_cli.printing import aligned, printable
from qa_corpus.support.formatting import counted

if TYPE_CHECKING:
    from harness.publishing.fingerprints import Outcome
    from harness.publishing.pushing import Bundle, Pushed

_Build = Annotated[Path, Option(metavar="DIR", help="The folder that `build` wrote.")]


def push(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder that `build`, `train` or `evaluate` wrote.")],
    repo_id: Annotated[
        str,
        Argument(metavar="OWNER/NAME", help="The repository on the hub. For a run, give the repository of its model."),
    ],
    public: Annotated[bool, Option("--public", help="Create a public repository, or push to one.")] = False,
    text_free: Annotated[
        bool,
        Option(
            "--text-free",
            help="Send only a dataset's ids, splits and hashes, with which others can `verify` their builds.",
        ),
    ] = False,
    allow_restricted: Annotated[
        bool,
        Option(
            "--allow-restricted",
            help="With --public, confirm that you have the right to publish the dataset's restricted text.",
        ),
    ] = False,
    dataset_id: Annotated[
        str | None,
        Option(
            metavar="OWNER/NAME", help="The dataset's id on the hub, for a run that read the dataset from a folder."
        ),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the files that would be sent and removed, and change nothing.")
    ] = False,
) -> None:
    """Upload a dataset, a model or a result to the hub.

    It makes one commit on the Hugging Face Hub. A new repository is private unless you add --public.
    """
    from harness.publishing.pushing import make_bundle, push_bundle

    bundle = make_bundle(folder.expanduser(), repo_id, text_free=text_free, dataset_id=dataset_id)
    pushed = push_bundle(bundle, repo_id, public=public, allow_restricted=allow_restricted, dry_run=dry_run)
    print(printable(_describe_push(bundle, pushed, repo_id)))


def fingerprint(
    data: _Build = DEFAULT_FOLDER,
    out: Annotated[Path, Option(metavar="FILE", help="The file to write.")] = Path("fingerprints.json"),
) -> None:
    """Write hashes of your build, for others to verify theirs.

    The file has the id, split and hashes of each row. It holds no text and no answers, so you may share it.
    """
    from harness.publishing.fingerprints import write_fingerprints

    configs = write_fingerprints(data.expanduser(), out.expanduser()).configs
    rows = sum(len(rows) for splits in configs.values() for rows in splits.values())
    print(f"Wrote {out}: {counted(rows, 'row')} in {counted(len(configs), 'configuration')}, with no text or label")


def verify(
    reference: Annotated[
        str,
        Argument(
            metavar="REFERENCE",
            help="What to check against: 'novels', 'classics', a file that `fingerprint` wrote, a hub id from "
            "`push --text-free`, or another build's folder.",
        ),
    ],
    data: _Build = DEFAULT_FOLDER,
    config: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Check only this configuration. Repeat it for several. Default: all that the reference has.",
        ),
    ] = None,
) -> None:
    """Check that your build has the same rows as another.

    The exit status is 1 if the rows differ.
    """
    from harness.publishing.fingerprints import verify_build

    found = verify_build(data.expanduser(), reference, config or [])
    rows = [[name, f"{outcome.rows:,}", _describe_rows(outcome)] for name, outcome in found.configs.items()]
    lines = [aligned([["configuration", found.unit, "in your build"], *rows])]
    lines += [f"{data} matches {reference}."] if found.matches else [f"{data} differs from {reference}.", *found.clues]
    print(printable("\n".join(lines)))
    raise Exit(0 if found.matches else 1)


def _describe_push(bundle: "Bundle", pushed: "Pushed", repo_id: str) -> str:
    place = f"{repo_id} ({'new, ' if pushed.new else ''}{'private' if pushed.private else 'public'})"
    if pushed.unchanged:
        return f"{place} holds this {bundle.kind} already. Nothing was sent."
    total = f"{counted(len(bundle.files), 'file')}, {_size(sum(map(bundle.size_of, bundle.files)))}"
    if pushed.removed:
        total += f"; {counted(len(pushed.removed), 'stale file')} removed"
    if pushed.url:
        return f"Pushed the {bundle.kind} to {place}: {total}\n{pushed.url}"
    rows = [["send", name, _size(bundle.size_of(name))] for name in bundle.files]
    rows += [["remove", name, ""] for name in pushed.removed]
    return f"{aligned(rows)}\nDry run. This would push the {bundle.kind} to {place}: {total}"


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"


def _describe_rows(outcome: "Outcome") -> str:
    ways = [
        f"{len(ids):,} {way} ({'such as ' if len(ids) > 1 else ''}{ids[0]})" for way, ids in outcome.differences.items()
    ]
    return "; ".join(ways) or "the same"

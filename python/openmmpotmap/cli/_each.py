"""`potmap surface --each`: the ranks share the files, and one that fails gets its row."""

import argparse
import contextlib
import sys
import warnings
from dataclasses import replace

from openmmpotmap._files import without_folders
from openmmpotmap.analysis.average import unique
from openmmpotmap.cli import errors
from openmmpotmap.cli.arguments import check_distinct
from openmmpotmap.cli.running import aborting_on_failure, deferring_signals, failing_together, given_for
from openmmpotmap.devices import working_device
from openmmpotmap.inputs.ligands import to_requests
from openmmpotmap.inputs.options import InputOptions
from openmmpotmap.messages import message_of, warn
from openmmpotmap.molecules.preparation.account import ABSENT
from openmmpotmap.results.map import PotentialMap
from openmmpotmap.studies.folder import check_replaceable, prepare_folder
from openmmpotmap.studies.surface import SurfaceStudy
from openmmpotmap.studies.surface.batch import LIMIT, TABLE, Batch, Entry, name_files
from openmmpotmap.studies.surface.report import SurfaceReport
from openmmpotmap.trajectory.options import JobOptions
from openmmpotmap.trajectory.ranks import Ranks, Share

_STOPPED = "the command was stopped before this file"


def run(arguments: argparse.Namespace) -> None:
    ranks = Ranks(allow_mpi=not arguments.no_mpi)
    share = replace(ranks.share(), rank=0, num_ranks=1)  # Each structure is one process's alone.
    entries = name_files([arguments.structure, *arguments.trajectories])
    with failing_together(ranks):
        worker = _Worker(arguments, share)
    calls = ranks.collect((entries, worker.batch))
    with failing_together(ranks):
        if calls.count(calls[0]) != ranks.size:
            raise ValueError("the MPI ranks were given different files; give --no-mpi if each has a job of its own")

    own = [entry for entry in entries[ranks.rank :: ranks.size] if not worker.batch.is_finished(entry)]
    missing = set().union(*ranks.collect(own))
    left = [entry for entry in entries if entry in missing]
    failures: dict[str, str] = {}
    with deferring_signals() as signals:
        with aborting_on_failure(ranks):
            for entry in left[ranks.rank :: ranks.size]:
                if failure := _STOPPED if signals else worker.attempt(entry):
                    failures[entry.name] = failure
        failures = {name: failure for part in ranks.collect(failures) for name, failure in part.items()}
        with failing_together(ranks):
            if ranks.rank == 0:
                _conclude(worker, entries, len(entries) - len(left), failures)


class _Worker:
    def __init__(self, arguments: argparse.Namespace, share: Share) -> None:
        """Refuses what would fail for every file."""
        if arguments.checkpoint is not None:
            raise ValueError("--each needs no --checkpoint: the same command does only what is missing")
        self.is_quiet, self._share = arguments.quiet, share
        studying = given_for(SurfaceStudy, arguments)
        reporting = given_for(SurfaceReport, arguments)
        reporting["limit"] = LIMIT if arguments.limit is None else arguments.limit
        self._study = SurfaceStudy(**studying)
        self._study.check(SurfaceReport(**reporting))
        self.options = replace(JobOptions(**given_for(JobOptions, arguments)), progress=False, may_lack_names=True)
        to_requests(self.options)
        working_device(self.options.platform, self.options.device, share.local_rank)
        sampling = studying | given_for(InputOptions, arguments)
        self.batch = Batch(prepare_folder(arguments.output), sampling, reporting)
        self.batch.check_table()

    def attempt(self, entry: Entry) -> str:
        """Returns why it failed; empty if it did not."""
        failure = ""
        with warnings.catch_warnings(record=True) as caught:
            try:
                gist = self._do(entry)
            except Exception as error:  # Whatever one file does, the others go on.
                failure = without_folders(errors.describe(error), [entry.path, self.batch.folder / entry.name])
                errors.report(error, f"{entry.name}: " * (entry.path not in errors.describe(error)))
        for warning in caught:
            warn(f"{entry.name}: {errors.in_flags(message_of(warning.message))}")
        if not failure and not self.is_quiet:
            sys.stdout.write(f"{entry.name}: {gist}\n")  # One write, so that the lines of ranks do not interleave.
            sys.stdout.flush()
        return failure

    def _do(self, entry: Entry) -> str:
        study, folder = self._study, self.batch.folder / entry.name
        check_distinct(map(str, study.files_in(folder)), [entry.path])
        check_replaceable(folder, study.files_in(folder))
        result = None
        if saved := self.batch.saved_result(entry):
            with contextlib.suppress(ValueError):  # A damaged one is made again.
                result = PotentialMap.load(saved)
        if result is None:
            job, doubts = study.open_job(entry.path, [], self.options, self._share, errors.in_flags)
            result = job.complete()
            result.warnings = unique(*doubts, *result.warnings)
        page = study.report(result, folder, **self.batch.reporting)
        self.batch.finish(entry, study.files_in(folder))
        return ", ".join(f"{title.lower()} {page.answers[title]}" for title in ("Net charge", "Mean over the surface"))


def _conclude(worker: _Worker, entries: list[Entry], num_earlier: int, failures: dict[str, str]) -> None:
    summaries = [summary for summary in worker.batch.write_table(entries, failures) if summary]
    table = worker.batch.folder / TABLE
    absent = [summary["found"].get(ABSENT, "").split("; ") for summary in summaries]
    if absent and (unused := [name for name in absent[0] if name and all(name in names for names in absent)]):
        warn(f"no file has {', '.join(unused)}, which --ligand or --leave-out names")
    done = f"{len(summaries)} of {len(entries)} done" + f", {num_earlier} of them earlier" * bool(num_earlier)
    if _STOPPED in failures.values():
        raise KeyboardInterrupt(f"{done}, in {table}; the same command does the rest")
    if failures:
        raise ValueError(f"{done}; {table} has them, and the errors of the others")
    if not worker.is_quiet:
        print(f"{done}: {table}")

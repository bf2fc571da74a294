"""Which samples a map or readings hold: merging replicas or parts of a run, and dropping the start."""

from collections.abc import Iterable, Sequence
from typing import Any

from openmmpotmap._files import without_folders
from openmmpotmap.analysis import errors
from openmmpotmap.analysis.average import Average, Result, Weighting, mean_of, unique
from openmmpotmap.analysis.block_means import BlockMeans
from openmmpotmap.analysis.data import MapData
from openmmpotmap.analysis.moments import BlockStatistics
from openmmpotmap.messages import Message, refusal, warn
from openmmpotmap.results.comparison import Comparison, ReadingsComparison, settle
from openmmpotmap.results.map_comparison import MapComparison

# A run shorter than a fixed block adds nothing to the errors, which is harmless only while it weighs little.
_LARGEST_SHARE_WITHOUT_BLOCKS = 0.5


def merge(
    parts: Iterable[Result],
    names: Sequence[str] | None = None,
    consecutive: bool = False,
    insist: bool = False,
    trusted: bool = False,
) -> Result:
    """See `PotentialMap.merge`. `trusted` parts are the shares of one job, which may differ as its frames do."""
    total = None
    called: list[str] = []
    lacking_blocks = []
    doubts: list[str] = []
    for index, item in enumerate(parts):
        kind: type[Comparison[Any]] = MapComparison if isinstance(item, MapData) else ReadingsComparison
        called.append(name := f"{kind.noun} {index + 1}" if names is None else names[index])
        if item.history:
            raise ValueError(f"cannot merge {name}, which is derived ({item.history[0]}); merge the originals")
        if _has_lost_blocks(item):
            lacking_blocks.append(name)
        if total is None:
            total = item._in_every_channel(lambda part: part._replace(values=part.values.copy()))
            continue
        pair = kind(total, item)
        if obstacle := pair.obstacle():
            raise refusal("cannot merge {} and {}: {}", called[0], name, obstacle)
        earlier = called[0] if index == 1 else "those before it"
        reasons, remarks = ([], []) if trusted else pair.doubts()
        reasons = [Message("{} does not belong with {}: {}", name, earlier, reason) for reason in reasons]
        doubts += settle(reasons, insist, "pass insist=True", [f"{name} and {earlier}: {text}" for text in remarks])
        total = _merge_pair(total, item, consecutive)
    if total is None:
        raise ValueError("there is nothing to merge")
    if lacking_blocks and total.blocks is not None:
        warn(f"the merged map has no errors, since {lacking_blocks[0]} has none; only .npz files keep them", 3)
        total = total._in_every_channel(lambda part: part._replace(blocks=None))
    return total._with_warnings([without_folders(doubt, called) for doubt in doubts])


def _merge_pair(first: Result, second: Result, consecutive: bool) -> Result:
    weight = first.weight + second.weight
    share, rest = second.weight / weight, first.weight / weight
    weighting = None
    if first.weighting or second.weighting:
        weighting = Weighting(weight, 1 / (rest**2 / first.effective_samples + share**2 / second.effective_samples))

    plan = None
    if isinstance(first.blocks, BlockMeans) and isinstance(second.blocks, BlockMeans):
        joined = first.blocks.series[0].timeline.followed_by(second.blocks.series[0].timeline, consecutive)
        plan = joined.coarsened(max(first._most_blocks, second._most_blocks))

    def pool(one: Average, other: Average) -> BlockMeans | BlockStatistics | None:
        if isinstance(one.blocks, BlockMeans) and isinstance(other.blocks, BlockMeans) and plan is not None:
            return one.blocks.pooled_with(other.blocks, *plan)
        if isinstance(one.blocks, BlockStatistics) and isinstance(other.blocks, BlockStatistics):
            return one.blocks.pooled_with(other.blocks, share if weighting else None)
        if weighting and (rest if one.blocks is None else share) > _LARGEST_SHARE_WITHOUT_BLOCKS:
            return None
        return one.blocks or other.blocks

    def channel(one: Result, other: Result) -> Result:
        return one._replace(
            values=mean_of(one.values, other.values, share),
            num_samples=one.num_samples + other.num_samples,
            num_skipped=one.num_skipped + other.num_skipped,
            weighting=weighting,
            blocks=pool(one, other),
            warnings=unique(*one.warnings, *other.warnings),
            metadata=one.metadata or other.metadata,
            study=one.study or other.study,
            run=one.run.combined(other.run, rest, share, consecutive),
            **one._merged_fields(other, share),
        )

    return first._in_shared_channels(second, channel)


def _has_lost_blocks(item: Average) -> bool:
    if not isinstance(item, MapData):
        return False
    length = item.method.samples_per_block or 0
    return item.blocks is None and length != 0 and length <= item.num_samples


def without_start(source: Result, fraction: float) -> Result:
    if not 0 <= fraction < 1:
        raise ValueError(f"the fraction to drop must be at least 0 and below 1, not {fraction:g}")

    def change(item: Result) -> Result:
        blocks, shift = errors.block_means_of(item, "dropping the start").without_start(fraction)
        timeline = min((series.timeline for series in blocks.series), key=lambda line: line.total_effective_samples)
        weighting = item.weighting and Weighting(float(timeline.weights.sum()), timeline.total_effective_samples)
        # What is left is still a plain average, which may be merged: so there is no entry in the history.
        count = int(timeline.samples.sum())
        run = item.run.without_start(item.num_samples, count)
        return item._replace(values=item.values + shift, blocks=blocks, num_samples=count, weighting=weighting, run=run)

    result = source._in_every_channel(change)
    before, after = (errors.block_means_of(item, "dropping the start").num_runs for item in (source, result))
    if before == after:
        return result
    message = (
        f"dropping the first {100 * fraction:.3g}% took whole replicas, whose blocks are too few to cut, and left "
        f"{result.num_samples} of {source.num_samples} samples; drop the start of each replica before merging"
    )
    warn(message, 3)
    return result._with_warnings([message])

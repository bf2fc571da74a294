"""Whether two maps belong together."""

from collections.abc import Iterable

import numpy as np

from openmmpotmap._types import Array
from openmmpotmap.analysis import sketches
from openmmpotmap.analysis.data import MapData
from openmmpotmap.messages import Either, Message, joined
from openmmpotmap.results.comparison import Comparison
from openmmpotmap.settings import AUTOMATIC_BLOCKS, FREE_SETTERS, TABLE
from openmmpotmap.units import ANGSTROMS_PER_NM, Quantity

# In steps. Points this close coincide; the margin is for MRC's single-precision header.
_POINT_TOLERANCE = 1e-3
# In steps. Centring targets come from the atoms and never agree exactly; a mismatch this small blurs nothing.
_TARGET_TOLERANCE = 0.05
# In nm. References this close are one structure, read from files that round it differently.
_REFERENCE_TOLERANCE = 0.002
# Boxes whose sides differ by more than this share are not those of one system under a barostat.
_CELL_TOLERANCE = 0.12
# In e. Charges that were rounded differently change their sums by less, and one changed residue by more.
_CHARGE_TOLERANCE = 0.02
_DEFINING_A_DENSITY = ("boundary", "smearing")
_LIKE = "make the second with 'potmap map --like' and the first map"


class MapComparison(Comparison[MapData]):
    noun = "map"

    def obstacle(self) -> str:
        # Grid and target at once: finding out about the second would cost another set of runs.
        return self.quantities() or self.settings() or joined("; also, ", [self.grids(), self.targets()])

    def systems(self) -> list[str]:
        return [self.charges(), self.cells()]

    def num_shared(self) -> int:
        first, second = self.first, self.second
        return sketches.num_shared(first.frames, first.num_samples, second.frames, second.num_samples)

    def is_shaped_by_cell(self) -> bool:
        """Whether the box moves the points or the potential's zero. Else it is no reason against a difference."""
        return any(item.is_cell or item.method.range == "FullRange" for item in (self.first, self.second))

    def losses(self) -> str:
        one, other = (
            {f"the {key.words} of {name!r}" for name, group in item.groups.items() for key in group.maps()}
            for item in (self.first, self.second)
        )
        return f"the merged map lacks what only some maps hold: {', '.join(sorted(one ^ other))}" * (one != other)

    def quantities(self) -> str:
        """Whether they hold different things."""
        one, other = self.first.quantity, self.second.quantity
        return "" if one is other else f"one is a {one.words} and the other a {other.words}"

    def settings(self) -> str:
        """Any difference in the settings, or in the particles of a group."""
        first, second = self.first, self.second
        if bool(first.settings) != bool(second.settings):
            return "one records its settings and the other, from another program, does not"
        setters = (first.settings.keys() | second.settings.keys()) - set(FREE_SETTERS)
        unequal = sorted(key for key in setters if first.settings.get(key) != second.settings.get(key))
        differences = [self._difference(setter) for setter in unequal] + [
            f"the particles of the group {name!r}"
            for name, group in first.groups.items()
            if name in second.groups and group.fingerprint != second.groups[name].fingerprint
        ]
        return Message("they differ in {}", joined(", ", differences)) if differences else ""

    def methods(self) -> str:
        """A difference in the settings that say what the values mean."""
        one, other = self.first.method, self.second.method
        names = [name for name, row in TABLE.items() if row.defines_values]
        unequal = dict.fromkeys(
            TABLE[name].setter
            for name in (names if self.first.quantity is Quantity.POTENTIAL else _DEFINING_A_DENSITY)
            if len({getattr(one, name), getattr(other, name)} - {None}) == 2
        )
        if one.text and other.text and self.first.grid.plane_axis != self.second.grid.plane_axis:
            unequal[TABLE["plane_axis"].setter] = None
        if not unequal:
            return ""
        differences = joined(", ", map(self._difference, unequal))
        return Message("they differ in {}, so this compares methods as well", differences)

    def frames_of_reference(self) -> str:
        """Whether alignment or centring puts the same point in different places."""
        one, other = self.first.method, self.second.method
        if not {"setAlignment", "setCentering"} <= one.text.keys() & other.text.keys():
            return ""
        # In another system, such as a mutant, the same group has other indices.
        own, others = self.first.charge_signature, self.second.charge_signature
        is_one_system = own is not None and others is not None and own[0] == others[0]
        if one.centering_axes != other.centering_axes or (is_one_system and one.centering != other.centering):
            return Message("they are in different frames: they differ in {}", self._difference("setCentering"))
        if one.text["setAlignment"] == other.text["setAlignment"] or self._have_one_reference():
            return ""
        remedy = Either("one reference in setAlignment", "the same --align and --reference")
        return Message("they are in different frames: they are not aligned to the same reference; give both {}", remedy)

    def cells(self) -> str:
        """Whether the mean boxes are too different for replicas."""
        one, other = self.first.box, self.second.box
        if one is None or other is None:
            return ""
        # A tilt of half a side may be stored with either sign.
        shift = (other - one) @ np.linalg.inv(one)
        tilts = np.tril(shift, -1)
        if np.abs(shift - np.rint(tilts)).max() <= _CELL_TOLERANCE:
            return ""
        if np.abs(np.diag(shift)).max() <= _CELL_TOLERANCE:
            return "their periodic cells have different shapes"
        sides = _vectors(np.diag(one).round(3), np.diag(other).round(3))
        return Message("their periodic cells differ, with sides of {}", sides)

    def charges(self) -> str:
        """Whether they come from different systems, if both know."""
        one, other = self.first.charge_signature, self.second.charge_signature
        if one is None or other is None or self.first.group != self.second.group:
            return ""
        if round(one[0]) != round(other[0]):
            return f"they come from systems of {one[0]:.0f} and {other[0]:.0f} particles"
        if np.allclose(one[1:], other[1:], rtol=1e-5, atol=_CHARGE_TOLERANCE):
            return ""
        totals = f", which add up to {one[1]:.2f} and {other[1]:.2f} e" * bool(
            abs(one[1] - other[1]) > _CHARGE_TOLERANCE
        )
        return f"they come from different charges{totals}"

    def grids(self) -> str:
        """Why the points do not coincide, and how to make the second map's those of the first; empty if they do."""
        first, second = self.first, self.second
        shape = np.array(first.shape)
        cells = first.is_cell and second.is_cell
        if first.is_cell != second.is_cell:
            remedy = "use the same setGrid for both, or for neither"
            return Message("only one is a periodic cell that stretches with the box; {}", Either(remedy, _LIKE))
        if first.shape != second.shape:
            cause = f"they have {_join(shape, '×')} and {_join(np.array(second.shape), '×')} points"
        elif cells:
            origins = first.origin / first.spacing, second.origin / second.spacing
            if np.abs(origins[0] - origins[1]).max() <= _POINT_TOLERANCE:
                return ""
            cause = f"their origins are ({_join(origins[0].round(3))}) and ({_join(origins[1].round(3))}) steps"
        elif (np.abs(first.spacing - second.spacing) * shape > _POINT_TOLERANCE * first.spacing).any():
            cause = Message("their spacings are {}", _vectors(first.spacing, second.spacing))
        elif (np.abs(first.origin - second.origin) > _POINT_TOLERANCE * first.spacing).any():
            cause = Message("their origins are {}", _vectors(first.origin, second.origin))
        else:
            return ""
        remedy = f"sample both with setGrid(({_join(first.origin)}), ({_join(first.spacing)}), {_join(shape)})"
        if cells:
            center = first.origin + first.spacing * shape / 2
            remedy = f"sample both with setGridSize({_join(shape)}) and setGridCenter(({_join(center)}))"
            # The centre is rounded to each run's own steps, so one length may not serve two unlike boxes.
            stretched = center * (second.spacing * second.shape) / (first.spacing * shape)
            if (np.abs(stretched - center) > 0.4 * first.spacing).any():
                remedy += f", but give the second's different box the centre ({_join(stretched)})"
        return Message("{}; {}", cause, Either(remedy, _LIKE))

    def targets(self) -> str:
        """Why the centred groups are not held at one place; empty if they are."""
        first, second = self.first, self.second
        if first.centering_target is None or second.centering_target is None:
            return ""
        # A brick scales even an explicit target with each run's own first box, and no setting can help that.
        if (
            first.method.centering_target is not None
            and first.method.centering_target == second.method.centering_target
        ):
            return ""
        if first.is_cell and first.shape == second.shape:
            offset = first.centering_target / first.spacing - second.centering_target / second.spacing
        else:
            offset = (first.centering_target - second.centering_target) / first.spacing
        centered = first.method.centering_axes or "xyz"
        apart = [
            f"{abs(steps):.3g} steps apart along {letter}"
            for letter, steps in zip("xyz", offset, strict=True)
            if letter in centered and abs(steps) > _TARGET_TOLERANCE
        ]
        if not apart:
            return ""
        remedy = Either(f"sample both with setCenteringTarget(({_join(first.centering_target)}))", _LIKE)
        return Message("their centred groups are held {}; {}", " and ".join(apart), remedy)

    def _have_one_reference(self) -> bool:
        one, other = (
            None if item.reference is None or item.aligned_particles is None else item.reference[item.aligned_particles]
            for item in (self.first, self.second)
        )
        if one is None or other is None or one.shape != other.shape:
            return False
        return bool(np.abs(one - other).max() <= _REFERENCE_TOLERANCE)

    def _difference(self, setter: str) -> Either:
        """One setting with both its values."""
        words = "{} ({} and {})".format(
            setter, *(item.settings.get(setter, "unused") for item in (self.first, self.second))
        )
        names = [name for name, row in TABLE.items() if row.setter == setter]
        if not names:
            return Either(words, words)
        name = max(names, key=lambda name: bool(getattr(self.first.method, name) != getattr(self.second.method, name)))
        values = (_option_value(name, getattr(item.method, name)) for item in (self.first, self.second))
        remedy = f"; {_LIKE}" if name == "centering_target" else ""
        return Either(words, f"{TABLE[name].option} ({' and '.join(values)}{remedy})")


def _vectors(one: Array, other: Array) -> Either:
    units = (1, "nm"), (ANGSTROMS_PER_NM, "Å")
    return Either(*(f"({_join(one * scale)}) and ({_join(other * scale)}) {unit}" for scale, unit in units))


def _option_value(name: str, value: object) -> str:
    if value is None:
        return "not given"
    if TABLE[name].is_length:
        return f"{_join(np.atleast_1d(np.asarray(value, dtype=np.float64)) * ANGSTROMS_PER_NM, ' ')} Å"
    if name == "plane_axis" and isinstance(value, int):
        return "xyz"[value]
    words = {"ShortRange": "short", "FullRange": "full", str(AUTOMATIC_BLOCKS): "auto"}
    return words.get(str(value), str(value).lower())


def _join(numbers: Array, separator: str = ", ") -> str:
    return separator.join(f"{number + 0:.9g}" for number in numbers)


def incomparable(reasons: Iterable[str | bool]) -> list[str]:
    """The doubts about a sum or a difference, from those of these checks that found one."""
    return [Message("the maps are not comparable: {}", reason) for reason in reasons if reason]

"""One message, as Python and the command line word it."""

from openmmpotmap.cli.errors import in_flags
from openmmpotmap.messages import Either, Message, from_engine, joined, message_of


def test_only_the_parts_are_spelled_and_the_users_text_stays():
    name = "`boxes` {boxes} setRange"
    reason = joined("; ", [Message("give {boxes} or {grid_size}"), "", Either("0.3 nm", "3 Å")])
    message = message_of(ValueError(Message("{}: {}", name, reason)))
    assert message == f"{name}: give `boxes` or `grid_size`; 0.3 nm"
    assert in_flags(message) == f"{name}: give --box or --grid-size; 3 Å"


def test_the_engines_names_become_flags():
    text = 'addGroup: the group "setRange" {} needs FullRange; call setSmearing, not setUnknown'
    assert from_engine(text) == text
    assert in_flags(from_engine(text)) == (
        '--group or --quantities: the group "setRange" {} needs --range full; give --smearing, not setUnknown'
    )

"""The three studies. Each sets a Force up from a topology, and turns the Force's result into a report.

What the report needs of the topology travels as JSON in the Force's metadata. Forces and results lie above this
folder, so it knows them only by their calls.
"""

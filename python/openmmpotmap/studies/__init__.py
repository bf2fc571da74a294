"""The studies, each in a folder that `registry` lists. `study` says what one consists of."""

"""Files and objects in memory, as atoms and frames. Each program has a module, which `registry` lists."""

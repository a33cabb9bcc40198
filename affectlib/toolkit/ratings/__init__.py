"""From a user's files to norms: cells, tables, what each column is, trials, norms. `reader` runs the steps."""

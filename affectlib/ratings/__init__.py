"""From a ratings file to norms: cells, what each column is, trials, and a row per picture."""

"""A study from its files to a folder with a report: what ``affectlib norms`` and ``affectlib match`` do."""

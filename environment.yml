# The dependencies themselves are listed once, in pyproject.toml.
name: affectlib
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - --editable .[dev]

name: Test and publish the book

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - uses: actions/cache@v6
        with:
          path: ~/.cache/huggingface
          key: models-${{ hashFiles('affectlib/networks/hub.py', 'affectlib/features/blocks.py') }}
      - name: Install PyTorch without CUDA, which would nearly fill the disk
        run: |
          python -m venv .venv
          .venv/bin/pip install torch torchvision --index-url https://download.pytorch.org/whl/cpu
      - run: bash .ci/run
        env:
          AFFECTLIB_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
      - uses: actions/upload-artifact@v7
        with:
          name: colab
          path: _build/colab
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  versions:
    name: Unit tests on Python ${{ matrix.python }}, at ${{ matrix.resolution }} versions
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { resolution: lowest-direct, python: "3.13" }
          - { resolution: highest, python: "3.14" }
          # For 3.15, scikit-image has wheels only as a release candidate, and osqp, a solver of cvxpy's that we
          # never call, has none. The runner compiles clevercsv and qdldl.
          - resolution: highest
            python: "3.15"
            options: '"scikit-image>=0.27.0rc1" --excludes <(echo osqp)'
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/cache@v6
        with:
          path: ~/.cache/huggingface
          key: models-${{ hashFiles('affectlib/networks/hub.py', 'affectlib/features/blocks.py') }}
      - run: pipx install uv
      - run: uv venv --python ${{ matrix.python }}
      - run: >-
          uv pip install --no-cache --torch-backend cpu --resolution ${{ matrix.resolution }}
          --extra dev -r pyproject.toml ${{ matrix.options }}
      - run: uv pip install --no-deps --editable .
      - run: |
          source .venv/bin/activate
          pytest -m "not chapters and not site and not lab"

  # Colab opens notebooks only from a repository, so the copies that install affectlib get a branch of their own.
  colab:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    concurrency: colab
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: colab
      - run: |
          git init --initial-branch colab
          git add notebooks
          git -c user.name=github-actions -c user.email=github-actions@users.noreply.github.com commit -m "Chapters for Colab"
          gh auth setup-git
          git push --force "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" colab
        env:
          GH_TOKEN: ${{ github.token }}

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    concurrency: pages
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5

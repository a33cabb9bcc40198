"""Every code block of the manual runs as it is printed, page by page, beside the made-up study.

A block is a file if the words before it end in its name and a colon. Other text is what the block before it
prints, where "..." stands for anything. JavaScript needs a browser and jsPsych, so Node only checks its syntax.
"""

import doctest
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import affectlib as al
from affectlib.toolkit.command import main
from book import chapters

PAGES = ["files", "studies", "stimuli", "checks", "model_card", "api/index", "api/features"]
SELF_CONTAINED = ["studies", "stimuli"]
BLOCK = re.compile(
    r"(?:`(?P<file>\w+\.(?:csv|json))`:\n\n)?^```(?P<language>[^\n]*)\n(?P<code>.*?)^```$",
    re.MULTILINE | re.DOTALL,
)


def run_commands(code):
    for line in code.replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line)
        assert program == "affectlib"
        assert main(arguments) == 0, line


def check_javascript(code):
    if shutil.which("node") is None:
        pytest.skip("needs Node")
    subprocess.run(["node", "--check"], input=code, text=True, check=True)


def shows(expected, printed):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(expected, printed, flags)


def blocks_of(page):
    text = (chapters.ROOT / "book" / f"{page}.md").read_text("utf-8")
    blocks = list(BLOCK.finditer(text))
    assert 2 * len(blocks) == text.count("```")
    return [block for block in blocks if block["language"] != "{eval-rst}"]


@pytest.mark.filterwarnings("ignore:Left out of gorilla")
@pytest.mark.parametrize("page", PAGES)
def test_a_page_runs_and_prints_what_it_shows(page, own_files, capsys):
    blocks = blocks_of(page)
    if page in SELF_CONTAINED:
        Path("ratings.csv").unlink()
    if page == "studies":  # which sends its reader there for two exports
        blocks = [block for block in blocks_of("files") if block["file"]] + blocks
    names = {}
    runners = {
        "python": lambda code: exec(code, names),
        "bash": run_commands,
        "javascript": check_javascript,
    }
    printed = ""
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        code = block["code"]
        if block["file"]:
            Path(block["file"]).write_text(code, "utf-8")
        elif block["language"] != "text":
            try:
                runners[block["language"]](code)
            except al.RatingsError as question:
                if following is None or not following["code"].startswith("RatingsError"):
                    raise
                print(f"RatingsError: {question}")
            printed = capsys.readouterr().out
        else:
            assert shows(code, printed), f"The page shows\n{code}\nand a run prints\n{printed}"

"""Start JupyterLab with the book's settings. Further options go to JupyterLab."""

import sys
from pathlib import Path

from jupyterlab.labapp import LabApp

HERE = Path(__file__).resolve().parent
OPTIONS = [
    "--LabApp.default_url=/lab/tree/notebooks",
    f"--LabApp.app_settings_dir={HERE}",
    f"--LabApp.extra_labextensions_path={HERE}",
    "--ContentsManager.pre_save_hook=book.lab.replace_widgets",
]

if __name__ == "__main__":
    LabApp.launch_instance([*OPTIONS, *sys.argv[1:]])

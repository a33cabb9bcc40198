title: affectlib
author: the affectlib developers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [_build, ".*", affectlib, benchmarks, tests, "**/.ipynb_checkpoints"]

execute:
  execute_notebooks: "off"  # `make book` runs them, with papermill

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

sphinx:
  extra_extensions: [sphinx.ext.autodoc, sphinx.ext.napoleon, sphinx-mathjax-offline]
  local_extensions:
    extension: book
  config:
    autodoc_member_order: bysource
    autodoc_preserve_defaults: true
    autodoc_typehints: none
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_last_updated_fmt: null
    html_theme_options:
      home_page_in_toc: true
      navbar_persistent: []
    myst_heading_anchors: 3
    napoleon_use_ivar: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    nb_merge_streams: true
    nb_output_stderr: remove
    toc_object_entries_show_parents: hide

title: affectlib
author: the affectlib developers
copyright: "2027"
exclude_patterns: [_build, ".*", affectlib, benchmarks, tests, "*.md", "*.ipynb", book/_templates, "**/.ipynb_checkpoints"]

execute:
  execute_notebooks: "off"  # `make book` runs them, with papermill

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

sphinx:
  extra_extensions: [sphinx.ext.autodoc, sphinx.ext.autosummary, sphinx.ext.napoleon, sphinx-mathjax-offline]
  local_extensions:
    book.extension: .
  config:
    autodoc_member_order: bysource
    autodoc_preserve_defaults: true
    autodoc_typehints: none
    autosummary_generate: true
    copybutton_prompt_is_regexp: true
    copybutton_prompt_text: '>>> |\.\.\. '
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_last_updated_fmt: null
    html_theme_options:
      home_page_in_toc: true
      navbar_persistent: []
    myst_heading_anchors: 3
    napoleon_use_ivar: true
    napoleon_use_param: false  # or parameters that share an entry each repeat it
    napoleon_use_rtype: false  # so that a result's type comes before what is said of it
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    nb_merge_streams: true
    nb_output_stderr: remove
    strip_signature_backslash: true  # or napoleon drops the underscore that ends a fitted attribute's name
    suppress_warnings: [etoc.toctree]  # the API's entries are in autosummary's tables, not in _toc.yml
    templates_path: [book/_templates]
    toc_object_entries_show_parents: hide

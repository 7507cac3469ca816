# `make docs` builds the site into site/. The README is its first page.
site_name: nanselect
use_directory_urls: false  # so that it opens from disk
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from elsewhere
hooks: [docs/site_hooks.py]
exclude_docs: "*.py"
validation: {anchors: warn}
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            force_inspection: true  # a selector's docstring gets its inherited parameters on import
            docstring_style: numpy
            docstring_options: {warnings: false}
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - Home: index.md
  - Using it:
      - tutorial.md
      - report.md
      - running.md
      - files.md
      - predicting.md
      - costs.md
      - library.md
      - selectors.md
      - production.md
      - extending.md
  - How it works:
      - audit.md
      - method.md
      - models.md
      - confirmed.md
      - nnfs.md
      - studies.md
      - results.md
  - API reference: api.md
  - For maintainers:
      - architecture.md
      - adding-a-selector.md
      - Changelog: CHANGELOG.md
